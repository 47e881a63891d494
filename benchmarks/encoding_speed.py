"""Encoding speed beside sentence-transformers as it comes, on passages of public case reports.

    python -m benchmarks.encoding_speed PATH/maccrobat --peer OTHER_ENVIRONMENT/bin/python

The two take turns, so that a busy machine slows both. Loading the model is not timed.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from engine.hardware import choose_hardware
from engine.settings import Settings
from engine.text.encoder import Encoder, load_pretrained
from engine.text.model_files import PRESETS
from store.cache import Cache

TEXTS = 400
WORDS_PER_TEXT = 92  # about 146 tokens
ROUNDS = 3

PEER_SCRIPT = """
import json, sys, time
import numpy
from sentence_transformers import SentenceTransformer
texts, model = json.load(sys.stdin), SentenceTransformer(sys.argv[1])
model.encode(texts[:32])
started = time.perf_counter()
vectors = model.encode(texts)
print(time.perf_counter() - started)
numpy.save(sys.argv[2], vectors)
"""


def passages(folder: Path) -> list[str]:
    words = " ".join(path.read_text("utf-8") for path in sorted(folder.glob("*.txt"))).split()
    starts = range(0, len(words), WORDS_PER_TEXT)[:TEXTS]
    return [" ".join(words[start : start + WORDS_PER_TEXT]) for start in starts]


def seconds_to_encode(encoder: Encoder, texts: list[str]) -> float:
    started = time.perf_counter()
    encoder.encode(texts)
    return time.perf_counter() - started


def measure(texts: list[str], peer: Path, work: Path) -> dict[str, object]:
    settings, peer_vectors = Settings(encoder="minilm"), work / "peer.npy"
    seconds: dict[str, list[float]] = {"ours": [], "ours, cached": [], "peer": []}
    for turn in range(ROUNDS):
        encoder = Encoder(settings, Cache(work / f"{turn}.db"))
        encoder.encode([f"warm up {text}" for text in texts[:32]])
        seconds["ours"].append(seconds_to_encode(encoder, texts))
        seconds["ours, cached"].append(seconds_to_encode(encoder, texts))
        command = [str(peer), "-c", PEER_SCRIPT, PRESETS["minilm"], str(peer_vectors)]
        printed = subprocess.check_output(command, input=json.dumps(texts), text=True)
        seconds["peer"].append(float(printed))
    medians = {name: statistics.median(taken) for name, taken in seconds.items()}
    tokenizer, _ = load_pretrained("minilm", settings)
    cosines = (encoder.encode(texts) * np.load(peer_vectors)).sum(axis=1)
    return {
        "texts": len(texts),
        "mean_tokens": round(statistics.mean(map(len, tokenizer(texts)["input_ids"]))),
        "threads": torch.get_num_threads(),
        "precision": str(choose_hardware(settings).dtype),
        "texts_per_second": {name: round(len(texts) / taken) for name, taken in medians.items()},
        "times_faster": round(medians["peer"] / medians["ours"], 2),
        "median_cosine_with_peer": round(float(np.median(cosines)), 5),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the encoder beside sentence-transformers.")
    parser.add_argument("texts", type=Path, help="a folder of .txt files")
    parser.add_argument("--peer", type=Path, required=True, help="a Python that has the peer")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        print(json.dumps(measure(passages(arguments.texts), arguments.peer, Path(work)), indent=2))


if __name__ == "__main__":
    main()
