"""Encoding speed beside sentence-transformers as it comes, on passages of public case reports.

    python -m benchmarks.encoding_speed PATH/maccrobat [--peer OTHER_ENVIRONMENT/bin/python]

The two take turns, so that a busy machine slows both. Loading the model is not timed.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from engine.hardware import choose_hardware
from engine.settings import Settings
from engine.text.encoder import Encoder, load_pretrained
from engine.text.model_files import PRESETS
from store.cache import Cache

TEXTS = 256
WORDS_PER_TEXT = 92  # about 146 tokens
ROUNDS = 3
PEER_SCRIPT = Path(__file__).parent / "peers" / "sentence_vectors.py"


def passages(folder: Path) -> list[str]:
    words = " ".join(path.read_text("utf-8") for path in sorted(folder.glob("*.txt"))).split()
    starts = range(0, len(words), WORDS_PER_TEXT)[:TEXTS]
    return [" ".join(words[start : start + WORDS_PER_TEXT]) for start in starts]


def seconds_to_encode(encoder: Encoder, texts: list[str]) -> float:
    started = time.perf_counter()
    encoder.encode(texts)
    return time.perf_counter() - started


def measure(texts: list[str], peer: Path | None, work: Path) -> dict[str, object]:
    settings, peer_vectors = Settings(encoder="minilm", device="cpu"), work / "peer.npy"
    seconds: dict[str, list[float]] = defaultdict(list)
    encoded_again = 0
    for turn in range(ROUNDS):
        encoder = Encoder(settings, Cache(work / f"{turn}.db"))
        encoder.encode([f"warm up {text}" for text in texts[:32]])
        seconds["ours"].append(seconds_to_encode(encoder, texts))
        with patch.object(encoder, "_compute", wraps=encoder._compute) as model:
            seconds["ours, cached"].append(seconds_to_encode(encoder, texts))
        encoded_again += sum(len(call.args[0]) for call in model.call_args_list)
        if peer:
            command = [str(peer), str(PEER_SCRIPT), PRESETS["minilm"], str(peer_vectors)]
            printed = subprocess.check_output(command, input=json.dumps(texts), text=True)
            seconds["peer"].append(float(printed))
    tokenizer, _ = load_pretrained("minilm", settings)
    found: dict[str, object] = {
        "texts": len(texts),
        "mean_tokens": round(statistics.mean(map(len, tokenizer(texts)["input_ids"]))),
        "threads": torch.get_num_threads(),
        "precision": str(choose_hardware(settings).dtype).removeprefix("torch."),
        "texts_per_second": {
            name: round(len(texts) / statistics.median(taken)) for name, taken in seconds.items()
        },
        "encoded_again": encoded_again,
    }
    if peer:
        cosines = (encoder.encode(texts) * np.load(peer_vectors)).sum(axis=1)
        found["median_cosine_with_peer"] = round(float(np.median(cosines)), 5)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the encoder beside sentence-transformers.")
    parser.add_argument("texts", type=Path, help="a folder of .txt files")
    parser.add_argument("--peer", type=Path, help="a Python that has the peer")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        print(json.dumps(measure(passages(arguments.texts), arguments.peer, Path(work)), indent=2))


if __name__ == "__main__":
    main()
