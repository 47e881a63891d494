"""Negation on the NegEx sentences (Chapman et al.), lower-cased.

    python -m benchmarks.negation PATH/annotations.tsv [--peer OTHER_ENVIRONMENT/bin/python]

The rules were written against the even-numbered lines. The figures are for the odd-numbered ones.
"""

import argparse
import json
import re
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine.text.assertion import assertion_of
from engine.text.spans import Span, fold_case

PEER_SCRIPT = Path(__file__).parent / "peers" / "medspacy_negation.py"


@dataclass(frozen=True)
class Example:
    text: str
    span: Span | None  # None where the phrase is not in its sentence; that counts as "not negated"
    negated: bool


def read_examples(path: Path, development: bool) -> list[Example]:
    lines = path.read_text(encoding="utf-8").rstrip("\n").split("\n")
    examples = []
    for line in lines[1::2] if development else lines[0::2]:
        _, _, phrase, sentence, negation, *_ = line.split("\t")
        pattern = r"\s+".join(re.escape(word) for word in phrase.upper().split())
        # The capitals say which occurrence was labelled. The rules never see them.
        match = re.search(pattern, sentence) or re.search(pattern, sentence, re.IGNORECASE)
        span = Span(*match.span()) if match else None
        examples.append(Example(fold_case(sentence), span, negation == "Negated"))
    return examples


def predict(examples: list[Example]) -> list[bool]:
    return [
        example.span is not None and assertion_of(example.text, example.span).negated
        for example in examples
    ]


def f1_score(gold: NDArray[np.bool_], predicted: NDArray[np.bool_]) -> float:
    return float(2 * (gold & predicted).sum() / (gold.sum() + predicted.sum()))


def measure(examples: list[Example], seed: int = 0) -> dict[str, object]:
    gold = np.array([example.negated for example in examples])
    predicted = np.array(predict(examples))
    resamples = np.random.default_rng(seed).integers(len(gold), size=(2000, len(gold)))
    scores = [f1_score(gold[rows], predicted[rows]) for rows in resamples]
    seconds = []
    for _ in range(9):
        started = time.process_time()
        predict(examples)
        seconds.append(time.process_time() - started)
    return {
        "sentences": len(examples),
        "negated": int(gold.sum()),
        "phrase_not_found": sum(example.span is None for example in examples),
        "precision": round(float(gold[predicted].mean()), 3),
        "recall": round(float(predicted[gold].mean()), 3),
        "f1": round(f1_score(gold, predicted), 3),
        "f1_95_interval": np.percentile(scores, [2.5, 97.5]).round(3).tolist(),
        "sentences_per_cpu_second": round(len(examples) / statistics.median(seconds)),
    }


def measure_peer(examples: list[Example], python: Path) -> dict[str, object]:
    asked = json.dumps([(example.text, example.span) for example in examples])
    found = json.loads(subprocess.check_output([python, PEER_SCRIPT], input=asked, text=True))
    gold = np.array([example.negated for example in examples])
    return {
        "f1": round(f1_score(gold, np.array(found["negated"])), 3),
        "sentences_per_cpu_second": round(len(examples) / statistics.median(found["seconds"])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Score negation on the NegEx sentences.")
    parser.add_argument("annotations", type=Path)
    parser.add_argument("--development", action="store_true", help="score the even-numbered lines")
    parser.add_argument("--peer", type=Path, help="a Python that has medspaCy")
    arguments = parser.parse_args()
    examples = read_examples(arguments.annotations, arguments.development)
    peer = {"peer": measure_peer(examples, arguments.peer)} if arguments.peer else {}
    print(json.dumps(measure(examples) | peer, indent=2))


if __name__ == "__main__":
    main()
