"""The labelled cases that a model learns from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from engine.assessment import FEWEST_PATIENTS, Examples
from engine.evaluation.folds import FOLDS, Flags, Integers
from engine.grace.nodes import Node, read_nodes
from engine.grace.options import Options
from engine.grace.visits import before_decision, notes_by_case
from engine.llm.exchange import check_failures
from engine.site import Site

CASES_PER_READING = 2_000


@dataclass(frozen=True)
class Sample:
    nodes: list[Node]
    labels: Flags

    @classmethod
    def gather(cls, examples: Iterable[Examples], site: Site, options: Options) -> "Sample":
        """Up to the cap. Examples come in hash order, which is a random sample."""
        nodes: list[Node] = []
        labels: list[bool] = []
        for batch in examples:
            whole = before_decision(batch.record)
            wanted = range(min(whole.cases.height, options.most_cases - len(nodes)))
            for start in wanted[::CASES_PER_READING]:
                record = whole.only(wanted[start : start + CASES_PER_READING])
                read = read_nodes(record, notes_by_case(record), site, options)
                nodes += [replace(node, parts={}) for node in read]
            labels += batch.labels[: len(wanted)].to_list()
            if len(nodes) == options.most_cases:
                break
        check_failures([n.pathway.failure for n in nodes if n.pathway.failure], len(nodes))
        return cls(nodes, np.array(labels))

    @property
    def readable(self) -> "Sample":
        return self.where(np.array([node.is_readable for node in self.nodes]))

    @property
    def patients(self) -> Integers:
        return np.array([node.patient for node in self.nodes], np.int64)

    @property
    def is_enough(self) -> bool:
        counts = (len(set(self.patients[self.labels == label])) for label in (True, False))
        return min(counts) >= FEWEST_PATIENTS

    def where(self, is_kept: Flags) -> "Sample":
        return Sample(list(compress(self.nodes, is_kept)), self.labels[is_kept])

    def blind_to(self, fold: int) -> "Sample":
        return self.where(self.patients % FOLDS != fold)
