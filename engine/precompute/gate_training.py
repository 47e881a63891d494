"""The temporal gate among the model versions: adapting it, bounding it, opening the live one."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from engine.precompute.training import new_version
from engine.progress import Progress
from engine.records.tasks import TEMPORAL
from engine.review.bounding import checked_rate, learnt_texts, set_bound
from engine.review.people import Person
from engine.review.releases import checked_reason
from engine.settings import load_settings
from engine.site import Site
from engine.staleness import gate_threshold
from engine.timeline.bound import ANNOTATIONS, ErrorBound
from engine.timeline.gates import held_out
from engine.timeline.gates.bounded import Bounded
from engine.timeline.gates.brat import read_brat
from engine.timeline.gates.choice import open_gate
from engine.timeline.gates.verdict import Gate, GateId
from store.errors import BadInput
from store.models import checked_folder
from store.suspension import GATE_SUSPENDED
from store.tables import Model
from store.view import View
from store.workspace import DATABASE, JOB, Workspace

SEED = 7
HELD_OUT = "Held-out documents"
REMEDY = (
    "Check that the links are consistent and run from Arg1 to Arg2, or annotate more documents."
)


def live_gate(view: View, progress: Progress) -> Gate:
    if TEMPORAL in view.suspended:
        raise BadInput(GATE_SUSPENDED)
    gate, threshold = _unbounded(view, progress), gate_threshold(view)
    return Bounded(gate, threshold) if threshold else gate


def gate_for(folder: Path, progress: Progress) -> Gate:
    """The gate that precompute would use in this folder, which need not be a workspace yet."""
    if (folder / DATABASE).exists():
        return live_gate(View.of(Workspace(folder)), progress)
    return open_gate(load_settings(folder), progress=progress)


def gate_for_cluster(view: View, progress: Progress) -> GateId | None:
    """The default gate, if it is the live one. Any other is in the workspace, or stays here."""
    if TEMPORAL in view.suspended or TEMPORAL in view.live_models:
        return None
    return _unbounded(view, progress).identity


def adapt(workspace: Workspace, annotations: Path, progress: Progress) -> Model:
    """The first goes live by itself, if it does better than the default gate."""
    from engine.timeline.gates.adaptation import adapt_gate

    with workspace.lock(JOB):
        view = View.of(workspace)
        settings = load_settings(workspace.folder)

        def fit(folder: Path) -> dict[str, Any]:
            rival, learnt = _adapted_folder(view), learnt_texts(view)
            made = adapt_gate(settings, annotations, folder, SEED, progress, rival, learnt)
            holds, finding = made.contest.holds, made.contest.finding
            facts = asdict(made) | {
                "checks": [{"name": HELD_OUT, "holds": holds, "finding": finding}]
            }
            facts |= {} if holds else {"refusal": f"{finding} {REMEDY}"}
            return {"method": "timeline", "sound": holds, "sensitive": False, "facts": facts}

        def why_live(new: Model) -> str | None:
            is_first = all(release.task != TEMPORAL for release in view.releases)
            if is_first and new.sound and new.facts["contest"]["lead"] >= 0:
                return "The first adapted gate did at least as well as the default one."
            return None

        return new_version(view, TEMPORAL, fit, why_live)


def bound_by_annotations(
    person: Person,
    workspace: Workspace,
    annotations: Path,
    rate: float,
    reason: str,
    progress: Progress,
) -> ErrorBound:
    checked_reason(person, workspace, reason)
    checked_rate(rate)
    view = View.of(workspace)
    documents = held_out.unseen(read_brat(annotations), learnt_texts(view))
    gate, sample = _unbounded(view, progress), []
    advance = progress("Judging the annotated pairs", len(documents))
    for document in documents:
        sample.append(held_out.answers(gate, document))
        advance(1)
    return set_bound(person, view, sample, ANNOTATIONS, rate, reason)


def _unbounded(view: View, progress: Progress) -> Gate:
    site = Site.of(view)
    return open_gate(site.settings, site.cache, _adapted_folder(view), progress)


def _adapted_folder(view: View) -> Path | None:
    adapted = view.live_models.get(TEMPORAL)
    return checked_folder(view.workspace, adapted) if adapted else None
