"""Where portions are worked on: in this process, in processes beside it, or on a cluster."""

import multiprocessing
import os
import pickle
import tempfile
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from engine.precompute import worker
from engine.precompute.bootstrap import start_local_worker
from engine.precompute.graphing import Rows
from engine.precompute.work import Portion, Work
from engine.timeline.gates.verdict import GateId
from store.errors import BadInput, ChartproofError
from store.excerpt import write_excerpt

MOST_BY_DEFAULT = 2  # With the driver, they stay under 4 GB.
EVENTS_WORTH_A_WORKER = 2_000_000  # Over all tasks. A worker takes seconds to start.
IN_FLIGHT_PER_WORKER = 2  # One at work and one waiting, which also bounds the results held.
SECONDS_BETWEEN_COUNTS = 2
RESUMES = "The next run resumes, unless an ingest, a review or another change comes first."


class Pool(Protocol):
    def size(self) -> int:
        """How many workers there are now. It waits for the first."""

    def submit(self, request: bytes) -> Future[bytes | None]: ...


@dataclass(frozen=True)
class _Processes:
    executor: ProcessPoolExecutor
    count: int

    def size(self) -> int:
        return self.count

    def submit(self, request: bytes) -> Future[bytes | None]:
        return self.executor.submit(worker.answer, request)


def default_workers(events: int) -> int:
    return max(min(_cores(), MOST_BY_DEFAULT, events // EVENTS_WORTH_A_WORKER), 1)


def _cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # Only Linux has it.
    return len(allowed(0)) if allowed else os.cpu_count() or 1


@contextmanager
def processes(count: int) -> Iterator[Pool]:
    start = partial(start_local_worker, max(_cores() // count, 1))
    # A forked copy of polars' thread pool would hang.
    executor = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), start)
    try:
        yield _Processes(executor, count)
    finally:
        executor.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Here:
    work: Work

    def size(self) -> int:
        return 1

    def results(self, portions: Sequence[Portion]) -> Iterator[tuple[Portion, Rows]]:
        return ((portion, self.work.results(portion)) for portion in portions)


@dataclass(frozen=True)
class Elsewhere:
    work: Work
    pool: Pool
    job: bytes

    @classmethod
    @contextmanager
    def of(
        cls, work: Work, pool: Pool, subjects: Collection[int], gate: GateId | None = None
    ) -> Iterator["Elsewhere"]:
        view = work.view
        # Only the driver asks a chat model.
        variables = {k: v for k, v in worker.own_variables().items() if "API_KEY" not in k.upper()}
        with view.workspace.scratch("precompute") as scratch:
            # A name of its own, so that no worker takes an earlier run's copy for this one.
            copies = Path(tempfile.mkdtemp(dir=scratch))
            write_excerpt(view, subjects, copies)
            folder = view.workspace.folder
            job = worker.Job(folder, copies, view.seq, work.scope, work.recipes, variables, gate)
            yield cls(work, pool, pickle.dumps(job))

    def size(self) -> int:
        return self.pool.size()

    def results(self, portions: Sequence[Portion]) -> Iterator[tuple[Portion, Rows]]:
        """In the order in which they finish."""
        waiting = list(reversed(portions))
        flying: dict[Future[bytes | None], Portion] = {}
        while waiting or flying:
            room = IN_FLIGHT_PER_WORKER * self.pool.size()
            while waiting and len(flying) < room:
                portion = waiting.pop()
                with _lost_worker_explained():
                    flying[self.pool.submit(worker.request(self.job, portion))] = portion
            for future in wait(flying, SECONDS_BETWEEN_COUNTS, FIRST_COMPLETED).done:
                yield flying.pop(future), self._rows(future)

    def _rows(self, future: Future[bytes | None]) -> Rows:
        with _lost_worker_explained():
            pickled = future.result()
        if pickled is None:
            raise BadInput(
                "A worker has no Chartproof, or other code or libraries than this one. Install "
                "the same versions everywhere, and restart the workers."
            )
        answer: worker.Answer = pickle.loads(pickled)
        if answer.cached:
            self.work.site.cache.write(answer.cached)
        if answer.problem:
            raise ChartproofError(answer.problem)
        return answer.rows


@contextmanager
def _lost_worker_explained() -> Iterator[None]:
    """A worker answers even when it fails, so an exception here is the executor's own."""
    try:
        yield
    except Exception as error:
        raise ChartproofError(
            f"The workers were lost ({type(error).__name__}): their scheduler stopped, if they "
            f"have one, or they lacked memory. Then give each more, or use fewer. {RESUMES}"
        ) from None
