"""How much a precompute will ask of the chat model, from a sample of cases. It sends nothing."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from engine.evaluation.folds import Floats
from engine.hooks import hook
from engine.llm.client import Calls, as_sent
from engine.llm.roles import asks_chat
from engine.methods import is_enough
from engine.precompute.checking import MOST_REFITTED
from engine.precompute.graphing import GraphRun
from engine.precompute.run import subjects_named
from engine.precompute.training import due_for_training, with_patients
from engine.progress import silent
from engine.records.as_of import AsOf, Records
from engine.records.cohorts import IS_CASE, IS_LABELLED, Counts, cohort
from engine.records.tasks import TEMPORAL, Task, choose_tasks, written_tasks
from engine.site import Site
from engine.staleness import graph_recipe, recipe
from engine.timeline.gates.chat_gate import likely_calls
from store import results
from store.tables import Status
from store.view import View
from store.workspace import Workspace

SAMPLED = 200  # Cases, or patients with notes. Both come in hash order, which is a random sample.
REFITS = 2  # By the checks on a new model.
_CASE = ["subject_id", "case_id"]


@dataclass(frozen=True)
class Forecast:
    """Each pair is the fewest and the most."""

    calls: tuple[int, int]
    prompt_tokens: tuple[int, int]
    reply_tokens: int  # The most of one.

    def __str__(self) -> str:
        if not self.calls[1]:
            return "No chat calls are expected."
        calls, tokens = (
            " to ".join(f"{n:,}" for n in sorted(set(ends)))
            for ends in (self.calls, self.prompt_tokens)
        )
        return (
            f"Expect about {calls} chat calls, with {tokens} tokens of prompts, and at most "
            f"{self.reply_tokens:,} tokens in each reply."
        )


def forecast(
    workspace: Workspace, names: Collection[str] = (), patient_ids: Collection[str] = ()
) -> Forecast:
    view = with_patients(workspace)
    site, only = Site.of(view), subjects_named(view, patient_ids)
    tally, written = _Tally(site), written_tasks(view)
    for task in choose_tasks(view, names):
        asking = [task] * asks_chat(written[task.name], site.settings)
        due = list(due_for_training(view, site, asking))
        for new, rows in due:
            _add_task(tally, view, new, rows, only)
        live = view.live_models.get(task.name)
        if asks_chat(task, site.settings) and (not due or (live and live.sound)):
            _add_task(tally, view, task, None, only)
    if (
        site.settings.temporal_gate == "chat"
        and view.has_notes
        and TEMPORAL in (names or [TEMPORAL])
    ):
        graph = GraphRun(view, graph_recipe(view), silent)
        stale = results.subjects_due(view, TEMPORAL, graph.recipe)
        unread = _due([*graph.reached_by_new_names().union(stale)], only)
        tally.add(likely_calls(graph.pairs(unread[:SAMPLED])), len(unread))
    (fewest, most), (least_tokens, most_tokens) = tally.totals.round().astype(int).tolist()
    return Forecast((fewest, most), (least_tokens, most_tokens), site.settings.chat_reply_tokens)


class _Tally:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.totals: Floats = np.zeros((2, 2))
        self._seen: set[Calls] = set()

    def add(self, sampled: Iterable[Calls], out_of: int) -> None:
        """A prompt that recurs, or whose reply is kept, is not asked."""
        for each in sampled:
            if each not in self._seen and not self.site.chat.is_kept(each.prompt, each.schema):
                self._seen.add(each)
                sizes = 1, as_sent(each.prompt, each.schema).tokens
                self.totals += np.outer(sizes, (each.fewest, each.most)) * max(out_of / SAMPLED, 1)


def _add_task(
    tally: _Tally, view: View, task: Task, to_train: pl.DataFrame | None, only: set[int]
) -> None:
    site, live = tally.site, view.live_models.get(task.name)
    calls, most_cases = (hook(task.method, "chatting", name) for name in ("calls", "most_cases"))
    assert calls is not None
    assert most_cases is not None
    if to_train is not None:
        has_model, current = is_enough(Counts.of(to_train)), None
        cases = to_train.filter(pl.col("subject_id").is_in(only)) if only else to_train
    else:
        has_model = bool(live and live.sound and task.name not in view.suspended)
        current = recipe(view, task)
        cases = cohort(view, task, _due(results.subjects_due(view, task.name, current), only))
    if not asks_chat(task, site.settings, has_model):
        return
    if to_train is not None and has_model:
        learnt = to_train.filter(IS_LABELLED).head(most_cases(task))
        fits = 1 + REFITS * min(MOST_REFITTED / learnt.height, 1)
        for record in _sample(view, learnt):
            tally.add(calls(record, task, site, fits), learnt.height)
        cases = cases.join(
            learnt, _CASE, "anti", maintain_order="left"
        )  # Those ask the same again.
    cases = cases.filter(IS_CASE)
    for record in _sample(view, cases):
        if changed := _changed(view, task, record, current):
            tally.add(calls(record.only(changed), task, site, 0), cases.height)


def _due(subjects: list[int], only: set[int]) -> list[int]:
    return sorted(only.intersection(subjects) if only else subjects)


def _sample(view: View, cases: pl.DataFrame) -> Iterator[AsOf]:
    if (some := cases.head(SAMPLED)).height:
        yield from Records.load(view, some["subject_id"].unique().to_list()).as_of(some)


def _changed(view: View, task: Task, record: AsOf, current: str | None) -> list[int]:
    held = results.assessments(view, task.name, record.cases["subject_id"].to_list())
    standing = held.filter(pl.col("status") != Status.FAILED, pl.col("recipe").eq_missing(current))
    known = set(standing.select(*_CASE, "fingerprint").rows())
    now = zip(record.cases.select(_CASE).rows(), record.fingerprints, strict=True)
    return [number for number, (key, mark) in enumerate(now) if (*key, mark) not in known]
