"""Fitting the gate's network. The loss is the paper's, with the evidence head supervised."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers import PreTrainedTokenizerBase

from engine.hardware import Batching, Hardware, enough_memory
from engine.progress import Progress, silent
from engine.text.sentences import split_sentences
from engine.timeline.gates.corpus import Example
from engine.timeline.gates.network import RELATIONS, GateNetwork, Logits
from engine.timeline.gates.passages import own_passage
from engine.timeline.gates.tokens import Batch, Tokens, collate, pad, tokenize
from store.errors import BadInput

NO_RELATION = -100  # the index that torch's cross-entropy ignores
EVIDENCE_WEIGHT = 0.3

_BATCH_SIZE = 24
_BATCHES_SORTED_TOGETHER = 24
_WARM_UP_SHARE = 0.08
_LABEL_SMOOTHING = 0.03
_HEAD_RATE = 2e-3
_RATE_AT_WIDTH_384 = 5e-4


@dataclass(frozen=True)
class Lesson:
    """An example as tokens and targets. No token is evidence where no span is known."""

    tokens: Tokens
    relation: int
    evidence: list[bool]


def prepare(examples: Sequence[Example], tokenizer: PreTrainedTokenizerBase) -> list[Lesson]:
    lessons = []
    texts = {example.pair.text for example in examples}
    sentences = {text: split_sentences(text) for text in texts}
    for example in examples:
        passage = own_passage(example.pair, sentences[example.pair.text])
        tokens = tokenize(passage, tokenizer)
        relation = example.turned().relation if passage.is_turned else example.relation
        target = NO_RELATION if relation is None else RELATIONS.index(relation)
        lessons.append(Lesson(tokens, target, tokens.inside(example.evidence)))
    return lessons


def evidence_loss(logits: torch.Tensor, gold: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
    """Mean binary cross-entropy over the tokens of the passages that have a gold span."""
    supervised = present * gold.any(dim=1, keepdim=True)
    losses = binary_cross_entropy_with_logits(logits, gold.float(), reduction="none")
    return (losses * supervised).sum() / supervised.sum().clamp(min=1)


def gate_loss(
    logits: Logits, relations: torch.Tensor, evidence: torch.Tensor, present: torch.Tensor
) -> torch.Tensor:
    """Relation cross-entropy + 0.3 x evidence cross-entropy + availability cross-entropy."""
    available = relations != NO_RELATION
    relation = cross_entropy(
        logits.relation, relations, reduction="sum", label_smoothing=_LABEL_SMOOTHING
    ) / available.sum().clamp(min=1)
    availability = binary_cross_entropy_with_logits(logits.availability, available.float())
    return (
        relation
        + EVIDENCE_WEIGHT * evidence_loss(logits.evidence, evidence, present)
        + availability
    )


def batches_by_length(lessons: Sequence[Lesson], random: Random) -> list[list[Lesson]]:
    """Batches in which little is padding, in roughly the order of the lessons."""
    batches = []
    pool_size = _BATCH_SIZE * _BATCHES_SORTED_TOGETHER
    for start in range(0, len(lessons), pool_size):
        pool = sorted(lessons[start : start + pool_size], key=lambda one: len(one.tokens.ids))
        cut = [pool[index : index + _BATCH_SIZE] for index in range(0, len(pool), _BATCH_SIZE)]
        batches += random.sample(cut, len(cut))
    return batches


@enough_memory()
def fit(
    network: GateNetwork,
    lessons: Sequence[Lesson],
    hardware: Hardware,
    seed: int,
    progress: Progress = silent,
) -> None:
    """One pass over the lessons, in place."""
    if not any(any(lesson.evidence) for lesson in lessons):
        raise BadInput("No evidence span falls inside its passage: check the examples' offsets.")
    # Dropout stays off: in so few steps it costs time, and each lesson is seen about once.
    network.to(hardware.device, torch.float32).eval()
    network.heads.seen_tokens[list({id_ for one in lessons for id_ in one.tokens.ids})] = True
    batches = batches_by_length(lessons, Random(seed))
    optimizer = _optimizer(network)
    warm_up = max(1, _WARM_UP_SHARE * len(batches))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up, 1 - step / len(batches))
    )
    advance = progress("Training the temporal gate", len(batches))
    batching = Batching()
    for some in batches:
        batching.attempt(partial(_find_gradients, network, some, hardware, batching), _BATCH_SIZE)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        advance(1)
    network.zero_grad()
    # The weights are saved in bf16. Rounding now makes the saved gate the one that was trained.
    encoder: torch.nn.Module = network.encoder
    encoder.to(torch.bfloat16)


def _find_gradients(
    network: GateNetwork, some: list[Lesson], hardware: Hardware, batching: Batching, size: int
) -> None:
    device = hardware.device
    batch = collate([lesson.tokens for lesson in some], device)

    def states_of(rows: slice) -> torch.Tensor:
        with hardware.mixed_precision():
            return network.token_states(Batch(*(each[rows] for each in vars(batch).values())))

    network.zero_grad()
    logits = network.heads(batching.joined(states_of, len(some), size), batch)
    relations = torch.tensor([lesson.relation for lesson in some], device=device)
    evidence = pad([lesson.evidence for lesson in some], device)
    torch.autograd.backward(gate_loss(logits, relations, evidence, batch.present))


def _optimizer(network: GateNetwork) -> torch.optim.Optimizer:
    # Word vectors stay as they are, so that a word never seen keeps its place among the others.
    network.encoder.get_input_embeddings().requires_grad_(False)
    layers = [weights for weights in network.encoder.parameters() if weights.requires_grad]
    # Wider encoders diverge at the rate that suits a narrow one.
    rate = _RATE_AT_WIDTH_384 * min(1, 384 / network.encoder.config.hidden_size) ** 2
    groups: list[dict[str, Any]] = [
        {"params": layers, "lr": rate},
        {"params": network.heads.parameters()},
    ]
    return torch.optim.AdamW(groups, lr=_HEAD_RATE, betas=(0.9, 0.98), fused=True)
