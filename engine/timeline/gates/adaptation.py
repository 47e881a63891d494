"""Adapting a gate to a site's own annotated notes."""

import copy
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from random import Random

from engine.progress import Progress, silent
from engine.settings import Settings
from engine.timeline.gates.brat import Document, read_brat
from engine.timeline.gates.corpus import Example, training_corpus
from engine.timeline.gates.default_gate import default_gate
from engine.timeline.gates.encoder_gate import EncoderGate
from engine.timeline.gates.held_out import Contest, key_of, split
from engine.timeline.gates.training import Lesson, fit, prepare
from engine.timeline.gates.verdict import GateId
from store.errors import BadInput

FEWEST_LINKS = 50
_PASSES = 2.5
_MOST_SITE_LESSONS = 40_000
# Generated notes are mixed in. Annotations seldom mark evidence or its absence, and without them
# the gate would forget how to cite and when to abstain.
_GENERATED_PER_SITE_LESSON = 0.3
_FEWEST_GENERATED = 1500
# A site's pairs are harder than generated ones, so the gate answers whenever one relation is
# likelier than all else together. The confidence is there for a reader who wants more.
_CONFIDENCE_THRESHOLD = 0.5


@dataclass(frozen=True)
class Adaptation:
    """The new gate, what it learnt from, and how it did on the documents that were held out."""

    gate: GateId
    documents: int
    links: int
    learnt: list[str]  # The keys of those documents.
    contest: Contest


def adapt_gate(
    settings: Settings,
    annotations: Path,
    into: Path,
    seed: int,
    progress: Progress = silent,
    rival: Path | None = None,
    rival_learnt: Collection[str] = (),
) -> Adaptation:
    """Train the default gate further on a folder of brat files.

    The result is saved `into` if it holds its own against the `rival`, or else the default gate.
    """
    documents = read_brat(annotations)
    if (links := len(usable_links(documents))) < FEWEST_LINKS:
        raise BadInput(
            f"The annotations hold {links} temporal links: "
            f"annotate at least {FEWEST_LINKS} before adapting the gate."
        )
    training, held = split(documents, rival_learnt)
    examples, default = usable_links(training), default_gate(settings, progress)
    gate = adapted(default, examples, seed, progress)
    contest = Contest.hold(gate, EncoderGate.load(rival, settings) if rival else default, held)
    try:
        if contest.holds:
            gate.save(into)
    except OSError as error:
        raise BadInput(
            f"The gate cannot be saved in {into} ({error.strerror}): name a writable folder."
        ) from None
    learnt = sorted(set(map(key_of, training)))
    return Adaptation(gate.identity, len(training), len(examples), learnt, contest)


def usable_links(documents: Sequence[Document]) -> list[Example]:
    """Those between two separate mentions."""
    examples = (example for document in documents for example in document.examples)
    return [one for one in examples if not one.pair.first.overlaps(one.pair.second)]


def adapted(
    gate: EncoderGate, examples: Sequence[Example], seed: int, progress: Progress = silent
) -> EncoderGate:
    """A new gate that has also learnt from the examples."""
    random = Random(seed)
    site = evened_out(prepare(examples, gate.tokenizer), random)
    size = max(_FEWEST_GENERATED, round(_GENERATED_PER_SITE_LESSON * len(site)))
    generated = training_corpus(gate.tokenizer.get_vocab(), size, random.getrandbits(32))
    lessons = site + prepare(generated, gate.tokenizer)
    random.shuffle(lessons)

    network = copy.deepcopy(gate.network)
    fit(network, lessons, gate.hardware, seed, progress)
    thresholds = replace(gate.thresholds, confidence=_CONFIDENCE_THRESHOLD)
    return EncoderGate(network, gate.tokenizer, thresholds, gate.hardware)


def evened_out(lessons: Sequence[Lesson], random: Random) -> list[Lesson]:
    """Several passes over the lessons, with each relation's share the square root of its own."""
    by_relation: defaultdict[int, list[Lesson]] = defaultdict(list)
    for lesson in lessons:
        by_relation[lesson.relation].append(lesson)
    total = min(_MOST_SITE_LESSONS, _PASSES * len(lessons))
    roots = sum(math.sqrt(len(group)) for group in by_relation.values())
    drawn: list[Lesson] = []
    for group in by_relation.values():
        count = round(total * math.sqrt(len(group)) / roots)
        drawn += islice(cycle(random.sample(group, len(group))), count)
    return drawn
