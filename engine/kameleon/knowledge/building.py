"""Builds a workspace's knowledge graph from files, for the models that are trained after it."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from xml.etree.ElementTree import ParseError

import polars as pl

from engine.ingest.files import BROKEN_STREAM
from engine.kameleon.knowledge.abstracts import Abstract, read_abstracts
from engine.kameleon.knowledge.communities import build_graph, summarised_by
from engine.kameleon.knowledge.default import default_triples
from engine.kameleon.knowledge.extraction import RuleExtractor, chat_triples
from engine.kameleon.knowledge.graph import GRAPH_FILE, Graph, Triple, entities_in
from engine.kameleon.knowledge.retrieval import concepts_of
from engine.kameleon.knowledge.tables import RELATIONS, table_triples, umls_triples
from engine.kameleon.options import METHOD, Options
from engine.kameleon.training import Gathered
from engine.progress import Advance, Progress
from engine.records.cohorts import IS_LABELLED, cohort
from engine.records.examples import examples
from engine.records.tasks import written_tasks
from engine.site import Site
from store.errors import BadInput
from store.view import View

SUFFIXES = {".xml", ".txt", ".nbib", ".medline", ".pubtator", ".csv", ".tsv", ".gz", ".rrf"}
ABSTRACTS_PER_REQUEST = 256


@dataclass
class Reading:
    site: Site
    concepts: Set[str]
    use_chat: bool
    counts: Counter[str] = field(default_factory=Counter)
    rules: RuleExtractor = field(default_factory=RuleExtractor)

    def triples(self, files: Sequence[Path], advance: Advance) -> Iterator[Triple]:
        for file in files:
            try:
                for triple in self._of(file):
                    self.counts["triples"] += 1
                    yield triple
            except (ParseError, *BROKEN_STREAM, pl.exceptions.PolarsError):
                raise BadInput(f"{file} is damaged or cut short. Fetch it again.") from None
            advance(1)

    def _of(self, file: Path) -> Iterator[Triple]:
        if file.name.upper() == RELATIONS:
            return umls_triples(file, self.concepts)
        abstracts = read_abstracts(file)
        return table_triples(file) if abstracts is None else self._extracted(abstracts)

    def _extracted(self, abstracts: Iterator[Abstract]) -> Iterator[Triple]:
        waiting = []
        for abstract in abstracts:
            self.counts["abstracts"] += 1
            if not self.use_chat:
                yield from (each.triple(abstract) for each in self.rules.statements(abstract))
            elif self.concepts & entities_in(abstract.text.split(" without ")):
                waiting.append(abstract)
            if len(waiting) == ABSTRACTS_PER_REQUEST:
                yield from chat_triples(self.site.chat, waiting)
                waiting = []
        if waiting:
            yield from chat_triples(self.site.chat, waiting)


def build(
    view: View, paths: Sequence[Path], use_chat: bool, progress: Progress
) -> tuple[Graph, Counter[str]]:
    """Writes the graph in place of the last one. Also counts the abstracts and triples read."""
    site, files = Site.of(view), [file for path in paths for file in _files(path)]
    chat = site.chat if use_chat else None
    reading = Reading(site, _training_concepts(view, site), use_chat)
    found = reading.triples(files, progress("Reading sources", len(files)))
    graph = build_graph(chain(found, default_triples()), reading.concepts)
    graph = summarised_by(chat, graph) if chat else graph
    with view.workspace.lock("knowledge"), view.workspace.scratch("knowledge") as folder:
        (folder / GRAPH_FILE).write_text(graph.model_dump_json(), encoding="utf-8")
        (folder / GRAPH_FILE).replace(site.folder / GRAPH_FILE)
    return graph, reading.counts


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise BadInput(f"There is no file or folder {path}. Check the path.")
    inside = sorted(f for f in path.rglob("[!.]*") if f.suffix.lower() in SUFFIXES and f.is_file())
    tables = [file for file in inside or [path] if file.suffix.upper() == ".RRF"]
    relations = sorted({file.with_name(RELATIONS) for file in tables})
    files = relations or (inside if path.is_dir() else [path])
    if not files or not all(file.is_file() for file in files):
        raise BadInput(f"{path} has no abstracts, triples or {RELATIONS}. Check the path.")
    return files


def _training_concepts(view: View, site: Site) -> set[str]:
    concepts: set[str] = set()
    for task in written_tasks(view).values():
        if task.method == METHOD and (cases := cohort(view, task).filter(IS_LABELLED)).height:
            concepts |= concepts_of(Gathered.of(examples(view, cases), site, Options()).phrases)
    if not concepts:
        raise BadInput(
            "No readmission or mortality case with an outcome has a finding to look up. "
            "Run `chartproof ingest PATH` first."
        )
    return concepts
