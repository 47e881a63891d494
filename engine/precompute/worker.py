"""The worker's side of a run. It reads shared storage and gives back rows; it writes nothing.

Requests and answers travel as bytes, and no exception leaves a worker, so that a scheduler has
nothing of a patient to show or log.
"""

import hashlib
import os
import pickle
import socket
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import distributions
from pathlib import Path

from engine.garbage import collect_seldom
from engine.precompute.bootstrap import ROOT
from engine.precompute.graphing import Rows
from engine.precompute.work import Portion, Scope, Work
from engine.settings import Settings
from engine.site import Site
from engine.timeline.gates.verdict import GateId
from store.errors import BadInput, ChartproofError
from store.excerpt import Excerpt
from store.view import View
from store.workspace import DATABASE

VARIABLES = "CHARTPROOF_"
LIBRARIES = ("numpy", "polars", "scikit-learn", "torch", "transformers", "xgboost", "xgboost-cpu")
_ONE_AT_A_TIME = threading.Lock()  # Tokenizers and the environment cannot be shared by threads.


@dataclass(frozen=True)
class Job:
    folder: Path
    copies: Path
    seq: int
    scope: Scope
    recipes: dict[str, str]
    variables: dict[str, str]  # The driver's settings, where they are not in settings.toml.
    gate: GateId | None  # The driver's default gate, where a worker may have another cache folder.


@dataclass(frozen=True)
class Answer:
    rows: Rows = field(default_factory=dict)
    cached: dict[bytes, bytes] = field(default_factory=dict)
    problem: str | None = None


def _code_digest() -> str:
    """Of all that results could depend on. A build for a GPU counts as the same version."""
    found = (each for name in LIBRARIES for each in distributions(name=name))
    versions = sorted({each.version.partition("+")[0] for each in found})
    digest = hashlib.sha256(repr((sys.version_info[:2], versions)).encode())
    for path in sorted(path for top in ("engine", "store") for path in (ROOT / top).rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts and path.name[0] != ".":
            digest.update(path.read_bytes())
    return digest.hexdigest()


CODE = _code_digest().encode()  # Taken at import: a worker may outlive an upgrade.


def request(job: bytes, portion: Portion) -> bytes:
    return CODE + pickle.dumps((job, portion))


def answer(asked: bytes) -> bytes | None:
    """None: the request is from other code, and so cannot even be read with certainty."""
    if not asked.startswith(CODE):
        return None
    job, portion = pickle.loads(asked.removeprefix(CODE))
    rows: Rows = {}
    excerpt, problem = None, None
    with _ONE_AT_A_TIME, _variables(pickle.loads(job).variables):
        try:
            excerpt, work = _opened(job)
            rows = work.results(portion)
        except ChartproofError as error:
            problem = str(error)
        except BaseException as error:  # Polars panics with one. A message may quote the record.
            place = traceback.extract_tb(error.__traceback__)[-1]
            problem = (
                f"It failed with {type(error).__name__} at {place.filename}:{place.lineno}. "
                "Check its memory and storage, or run with --workers 1."
            )
        cached = excerpt.cache_copy.take_added() if excerpt else {}
    problem = problem and f"A worker on {socket.gethostname()} stopped the run. {problem}"
    return pickle.dumps(Answer(rows, cached, problem))


def own_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.upper().startswith(VARIABLES)}


@contextmanager
def _variables(drivers: dict[str, str]) -> Iterator[None]:
    """The worker's own are set aside, or a result would depend on which worker made it."""

    def put(variables: dict[str, str]) -> None:
        for name in own_variables():
            del os.environ[name]
        os.environ.update(variables)

    own = own_variables()
    put(drivers)
    try:
        yield
    finally:
        put(own)


@lru_cache(maxsize=1)
def _opened(pickled: bytes) -> tuple[Excerpt, Work]:
    """Kept from one portion to the next, with the models that it has loaded."""
    collect_seldom()
    job: Job = pickle.loads(pickled)
    if not os.access(job.copies / DATABASE, os.R_OK):
        raise BadInput(
            f"It cannot read {job.folder}. Mount the workspace at that path on every worker, "
            "and run the workers as its owner."
        )
    excerpt = Excerpt(job.folder, job.copies)
    view = View(excerpt, job.seq)
    work = Work(view, Site.of(view), job.scope)
    if work.recipes != job.recipes:
        raise BadInput(
            "It reads other settings or guidance than the run began with. Run it again, with "
            "every file that the settings name on shared storage."
        )
    if job.gate:
        _require_gate(job.gate, work.site.settings)
    return excerpt, work


def _require_gate(drivers: GateId, settings: Settings) -> None:
    from engine.timeline.gates.default_gate import cached_gate

    own = cached_gate(settings)
    if own is None or own.identity != drivers:
        raise BadInput(
            f"Its {settings.cache_folder} lacks the driver's temporal gate. Name a folder on "
            "shared storage in the setting cache_folder."
        )
