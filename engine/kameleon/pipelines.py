"""Fits one whole pipeline blind to each fold, and one on everyone for patients who come later."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from engine.evaluation.folds import FOLDS, Integers
from engine.hardware import Device, tree_device
from engine.kameleon.attribution import MEASURED, Attributor
from engine.kameleon.embedding import Embedding
from engine.kameleon.knowledge.communities import build_graph
from engine.kameleon.knowledge.default import default_triples
from engine.kameleon.knowledge.graph import GRAPH_FILE, Graph
from engine.kameleon.knowledge.retrieval import concepts_of
from engine.kameleon.library import Embedded
from engine.kameleon.m1.lora import CHECKPOINTS
from engine.kameleon.m1.readers import Reader, Taught, built_in_reader, language_reader
from engine.kameleon.m1.reading import Reading, Surroundings
from engine.kameleon.m2.joining import M2
from engine.kameleon.options import Options
from engine.kameleon.storage import Array
from engine.kameleon.training import EVERYONE, Gathered
from engine.progress import Advance
from engine.records.tasks import Task
from engine.site import Site
from store.errors import BadInput

FEWEST_WITH_NOTES_FOR_ENCODER = 500  # Patients. Below this it would add little but its download.
MOST_VALUES_AT_ONCE = 24_000_000  # Over the pipelines being fitted side by side.
KEY_MEASUREMENTS, CASES_FOR_KEY_MEASUREMENTS = 6, 100


@dataclass(frozen=True)
class Pipeline:
    reader: int
    m2: M2
    key_measurements: list[str]  # The concepts whose absence is worth telling.


@dataclass(frozen=True)
class Pipelines:
    embedding: Embedding
    readers: list[Reader]
    by_fold: list[Pipeline]  # The last has seen everyone.
    patients: Array  # The hashes of those who were learnt from.
    kinds: dict[str, str]

    @classmethod
    def fit(cls, cases: Gathered, around: Surroundings, advance: Advance) -> "Pipelines":
        site, graph, embedding = around.site, around.graph, around.embedding
        summaries = [f"{each.title}. {each.summary}" for each in graph.communities]
        vectors = embedding.of([*cases.phrases.values(), *summaries], site)
        term_vectors = dict(zip(cases.phrases, vectors, strict=False))
        embedded = Embedded(cases.phrases, term_vectors, graph, vectors[len(cases.phrases) :])
        # Two language readers are enough for every pipeline to have one that is blind to its fold.
        is_built_in = around.options.m1 == "built_in"
        shared = [language_reader(cases, f, embedded, around) for f in (0, 1) if not is_built_in]

        device = tree_device(site.settings)

        def fit_blind(fold: int) -> tuple[Reader, Pipeline]:
            number = fold if is_built_in else int(fold == 0)
            taught = built_in_reader(cases, fold, embedded) if is_built_in else shared[number]
            blind = taught.where(np.flatnonzero(cases.folds[taught.rows] != fold))
            pipeline = _pipeline(cases, blind, number, around.options, device)
            advance(int(fold != EVERYONE))
            return taught.reader, pipeline

        values = cases.features.matrix.nnz + cases.terms.matrix.nnz
        workers = min(pl.thread_pool_size(), max(MOST_VALUES_AT_ONCE // max(values, 1), 2))
        with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
            fitted = list(pool.map(fit_blind, range(EVERYONE, -1, -1)))[::-1]
        if around.options.m1 == "lora":
            shutil.rmtree(site.folder / CHECKPOINTS)
        readers = [each.reader for each in shared] or [reader for reader, _ in fitted]
        patients = np.unique(cases.features.patients)
        return cls(embedding, readers, [pipeline for _, pipeline in fitted], patients, cases.kinds)

    def folds_for(self, patients: Integers) -> Integers:
        nearest = np.searchsorted(self.patients, patients).clip(max=len(self.patients) - 1)
        return np.where(self.patients[nearest] == patients, patients % FOLDS, EVERYONE)


def surroundings_for(cases: Gathered, task: Task, site: Site, options: Options) -> Surroundings:
    has_prose = (
        options.m1 != "built_in" or cases.patients_with_notes >= FEWEST_WITH_NOTES_FOR_ENCODER
    )
    uses_encoder = options.embedding == "encoder" or (options.embedding == "auto" and has_prose)
    embedding = Embedding(site.encoder.version if uses_encoder else None)
    return Surroundings(task, site, options, _graph(cases, site), embedding)


def _graph(cases: Gathered, site: Site) -> Graph:
    built = site.folder / GRAPH_FILE
    if not built.exists():
        return build_graph(default_triples(), concepts_of(cases.phrases))
    try:
        return Graph.model_validate_json(built.read_bytes())
    except ValidationError:
        raise BadInput(f"{built} is damaged. Run `chartproof knowledge build` again.") from None


def _pipeline(
    cases: Gathered, taught: Taught, reader: int, options: Options, device: Device
) -> Pipeline:
    table, reading = cases.features.of_rows(taught.rows).blind_to(EVERYONE), taught.reading
    m2 = M2.fit(table, reading, options, device)
    some = slice(CASES_FOR_KEY_MEASUREMENTS)
    inputs = m2.inputs(table.matrix[some], Reading(reading.scores[some], reading.vectors[some]))
    attributor = Attributor(m2, cases.kinds)
    sizes = np.abs(attributor.attribute(inputs).by_topic).mean(axis=0)
    ranked = [attributor.topics[topic] for topic in np.argsort(-sizes) if sizes[topic]]
    concepts = [topic.removeprefix(MEASURED) for topic in ranked if topic.startswith(MEASURED)]
    return Pipeline(reader, m2, concepts[:KEY_MEASUREMENTS])
