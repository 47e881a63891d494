"""The built-in gate: the encoder with three heads, helped by explicit dates."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import PreTrainedTokenizerBase

from engine.hardware import Hardware, choose_hardware, enough_memory
from engine.settings import Settings
from engine.text.encoder import load_pretrained, weights_digest
from engine.timeline.gates.citation import cite
from engine.timeline.gates.decision import Thresholds, judge_pairs
from engine.timeline.gates.network import RELATIONS, GateNetwork
from engine.timeline.gates.passages import Passage
from engine.timeline.gates.tokens import Tokens, collate, tokenize
from engine.timeline.gates.verdict import (
    GateId,
    Pair,
    Reading,
    Reason,
    Relation,
    Verdict,
    abstention,
)
from store.errors import BadInput

_FORMAT = 1
_DESCRIPTION_FILE = "gate.json"
_HEADS_FILE = "heads.safetensors"


def relation_probabilities(logits: torch.Tensor, passage: Passage) -> dict[Relation, float]:
    """From the relation head's output, how the passage's first event stands to its second."""
    probabilities = logits.softmax(dim=-1).tolist()
    relations = [relation.inverse if passage.is_turned else relation for relation in RELATIONS]
    return dict(zip(relations, probabilities, strict=True))


class EncoderGate:
    @enough_memory()
    def __init__(
        self,
        network: GateNetwork,
        tokenizer: PreTrainedTokenizerBase,
        thresholds: Thresholds,
        hardware: Hardware,
    ) -> None:
        self.network = network.to(hardware.device).eval()
        self.tokenizer = tokenizer
        self.thresholds = thresholds
        self.hardware = hardware
        encoder: torch.nn.Module = network.encoder
        encoder.to(hardware.dtype)
        self._seen_tokens: list[bool] = network.heads.seen_tokens.tolist()

    @cached_property
    def identity(self) -> GateId:
        described = f"{_FORMAT} {self.thresholds} {weights_digest(self.network)}"
        return GateId("encoder", hashlib.sha256(described.encode()).hexdigest()[:12])

    @enough_memory()
    def judge(self, pairs: Sequence[Pair]) -> list[Verdict]:
        return judge_pairs(pairs, self._read, self.identity)

    @torch.no_grad()
    def _read(self, passage: Passage) -> Reading:
        # One passage at a time: in a batch, rounding depends on the neighbours, and a reading
        # near a threshold could then fall on either side of it.
        tokens = tokenize(passage, self.tokenizer)
        logits = self.network(collate([tokens], self.hardware.device))
        probabilities = relation_probabilities(logits.relation[0], passage)
        relation = max(probabilities, key=probabilities.__getitem__)
        availability = logits.availability.sigmoid().item()
        confidence = availability * probabilities[relation]
        familiarity = self._familiarity(passage, tokens)
        diagnostics: dict[str, float | str] = {**{str(r): p for r, p in probabilities.items()}}
        diagnostics |= {"availability": availability, "familiarity": familiarity}

        if familiarity < self.thresholds.familiarity:
            return abstention(Reason.UNFAMILIAR_TEXT, diagnostics)
        if availability < self.thresholds.availability:
            return abstention(Reason.NO_EVIDENCE, diagnostics)
        if confidence < self.thresholds.confidence:
            return abstention(Reason.LOW_CONFIDENCE, diagnostics)
        scores = logits.evidence[0, : len(tokens.ids)].sigmoid().tolist()
        evidence = cite(passage, tokens.places, scores)
        cited = sum(span.end - span.start for span in evidence)
        diagnostics["coverage"] = cited / len(passage.text)
        return Reading(relation, confidence, evidence, diagnostics=diagnostics)

    def _familiarity(self, passage: Passage, tokens: Tokens) -> float:
        """The share of the words around the events that training saw, with all their pieces."""
        if not (any(tokens.in_opening_event) and any(tokens.in_closing_event)):
            return 0.0
        words: list[bool] = []
        word_end = -1
        in_events = tokens.inside((passage.first, passage.second))
        for token, place, in_event in zip(tokens.ids, tokens.places, in_events, strict=True):
            if in_event or not place.of(passage.text).isalpha():
                continue
            seen = self._seen_tokens[token] and token != self.tokenizer.unk_token_id
            if place.start == word_end:
                words[-1] = words[-1] and seen
            else:
                words.append(seen)
            word_end = place.end
        return sum(words) / len(words) if words else 0.0

    def save(self, folder: Path) -> None:
        """Write all that the gate needs, as JSON and safetensors."""
        folder.mkdir(parents=True, exist_ok=True)
        encoder = self.network.encoder
        weights = {name: one.to(torch.bfloat16) for name, one in encoder.state_dict().items()}
        encoder.save_pretrained(folder, state_dict=weights)
        self.tokenizer.save_pretrained(folder)
        save_file(self.network.heads.state_dict(), folder / _HEADS_FILE)
        description = {"format": _FORMAT, "thresholds": asdict(self.thresholds)}
        (folder / _DESCRIPTION_FILE).write_text(json.dumps(description, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path, settings: Settings) -> "EncoderGate":
        hardware = choose_hardware(settings)
        unreadable = BadInput(f"{folder} holds no gate that this version can read: train it again.")
        try:
            description = json.loads((folder / _DESCRIPTION_FILE).read_text())
            if description["format"] != _FORMAT:
                raise unreadable
            thresholds = Thresholds(**description["thresholds"])
            tokenizer, encoder = load_pretrained(str(folder.resolve()), settings)
            network = GateNetwork(encoder)
            network.heads.load_state_dict(load_file(folder / _HEADS_FILE))
        except (BadInput, OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError):
            raise unreadable from None
        return cls(network, tokenizer, thresholds, hardware)
