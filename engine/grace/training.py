"""Fits one pipeline: features, network, meta-graphs, tuned graph networks, blend, calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from engine.evaluation.calibration import Calibration
from engine.evaluation.folds import Flags, Floats, Integers, Split, inner_folds
from engine.evaluation.metrics import Ranking
from engine.grace import blend
from engine.grace.blend import Member
from engine.grace.familiarity import Familiarity
from engine.grace.features import TUNED, FeatureSpace
from engine.grace.gnn import Design, Edges, FrozenGnn, Gnn
from engine.grace.gracetron import train_jointly, with_tuned_base
from engine.grace.meta_graph import find_meta_graph
from engine.grace.meta_learning import Labelled, train_gnn
from engine.grace.network import Network, among, undirected
from engine.grace.nodes import Node
from engine.grace.options import Block, Options
from engine.grace.pipeline import Known, Pipeline
from engine.grace.sample import Sample
from engine.grace.trigrams import choose_trigrams
from engine.grace.tuning import tune
from engine.grace.wording import Tfidf
from engine.hardware import Hardware, choose_hardware
from engine.records.features import TEXT_MARK
from engine.site import Site
from engine.text.encoder import Encoder

AGE = "age|years|AGE"
SEX = f"sex|any|SEX{TEXT_MARK}"
OLDEST_BAND = 80


@dataclass(frozen=True)
class Lesson:
    """The graph as one inner split sees it: its own trigrams, outcomes and meta-graph."""

    matrix: Floats
    mask: Floats
    links: Integers
    labels: Flags
    split: Split
    options: Options
    hardware: Hardware

    @cached_property
    def graph(self) -> Labelled:
        fitted = self.split[0]
        labels = torch.tensor(self.labels[fitted], dtype=torch.float32)
        vectors = torch.from_numpy(self.matrix * self.mask)
        return Labelled(vectors, Edges.of(self.links), torch.tensor(fitted), labels)

    @cached_property
    def meta_rows(self) -> Integers:
        fitted = self.split[0]
        if self.options.weighting != "meta":
            return fitted[:0]
        adjacency, vectors = undirected(among(self.links, fitted)), self.graph.vectors[fitted]
        return fitted[
            find_meta_graph(adjacency, vectors.numpy(), self.labels[fitted], self.options)
        ]

    def train(self, design: Design) -> Gnn:
        meta_graph = Labelled.among(self.graph.vectors, self.links, self.labels, self.meta_rows)
        return train_gnn(self.graph, meta_graph, design, self.options, self.hardware)

    def validation_scores(self, gnn: Gnn) -> Floats:
        with torch.no_grad():
            scores: Tensor = gnn(self.graph.vectors, self.graph.edges)
        return scores.numpy()[self.split[1]].astype(float)

    def frozen(self, gnn: Gnn) -> FrozenGnn:
        return FrozenGnn.of(gnn, self.graph.vectors, torch.from_numpy(self.mask), self.graph.edges)


def fit_pipeline(sample: Sample, options: Options, site: Site) -> Pipeline:
    nodes, labels, patients = sample.nodes, sample.labels, sample.patients
    splits = inner_folds(patients)[: 1 if options.gracetron_epochs else None]
    trigrams = [
        choose_trigrams(
            [nodes[row].terms[Block.LEXICAL] for row in rows], labels[rows], patients[rows].tolist()
        )
        for rows, _ in splits
    ]
    blocks = [*options.blocks, *([TUNED] if options.gracetron_epochs else [])]
    space = FeatureSpace.fit(nodes, blocks, set().union(*trigrams))
    matrix = space.transform(nodes)
    network = Network.build(space.likeness(matrix), patients, labels, options.neighbours)
    hardware = choose_hardware(site.settings)
    lessons = [
        Lesson(
            matrix, space.mask(own, without=TUNED), network.links, labels, split, options, hardware
        )
        for own, split in zip(trigrams, splits, strict=True)
    ]
    node_model, node_scores = blend.fit_linear(
        [each.graph.vectors.numpy() for each in lessons], labels, splits, blend.NODE_PENALTIES
    )
    tfidf, wording_model, wording_scores = fit_wording(sample, splits)

    gnns, tuned_encoder = _tuned_gnns(lessons, options), {}
    if options.gracetron_epochs:
        lesson = replace(lessons[0], mask=space.mask(trigrams[0], without=Block.BASE))
        tuned_encoder = train_jointly(
            nodes, space, lesson.graph, network.links, lesson.meta_rows, gnns[0], options, site
        )
        tuned = with_tuned_base(nodes, Encoder(site.settings, site.cache, tuned_encoder))
        lessons = [replace(lesson, matrix=space.transform(tuned))]
    graph_scores = np.concatenate(list(map(Lesson.validation_scores, lessons, gnns)))

    scores = np.column_stack([graph_scores, node_scores, wording_scores])
    held_labels = np.concatenate([labels[held] for _, held in splits])
    weights = blend.blend_weights(scores, held_labels)
    return Pipeline(
        space,
        network,
        list(map(_known, nodes, labels.tolist())),
        Familiarity.fit(nodes, site.encoder),
        list(map(Lesson.frozen, lessons, gnns)),
        node_model,
        tfidf,
        wording_model,
        dict(zip(Member, weights.tolist(), strict=True)),
        Calibration.fit(scores @ weights, held_labels),
        tuned_encoder,
    )


def fit_wording(sample: Sample, splits: Sequence[Split]) -> tuple[Tfidf, blend.Linear, Floats]:
    counts = sparse.vstack([node.wording for node in sample.nodes], format="csr")
    tfidf = Tfidf.fit(counts)
    matrices = [tfidf.transform(counts)] * len(splits)
    return tfidf, *blend.fit_linear(matrices, sample.labels, splits, blend.WORDING_PENALTIES)


def _tuned_gnns(lessons: Sequence[Lesson], options: Options) -> list[Gnn]:
    """The design is chosen on the first split, and trained on each."""
    first, train_first = lessons[0], cache(lessons[0].train)

    def validate(design: Design) -> float:
        scores = first.validation_scores(train_first(design))
        return float(np.nan_to_num(sum(Ranking(scores, first.labels[first.split[1]]).areas())))

    design = tune(validate, options)
    return [train_first(design), *(lesson.train(design) for lesson in lessons[1:])]


def _known(node: Node, admitted: bool) -> Known:
    band = ""
    if AGE in node.record:
        decade = int(node.record[AGE] // 10 * 10)
        band = f"{decade} to {decade + 9}" if decade < OLDEST_BAND else f"{OLDEST_BAND} or over"
    sex = next((name.removeprefix(SEX) for name in node.record if name.startswith(SEX)), "")
    return Known(admitted, band, sex, list(node.terms[Block.FINDINGS]))
