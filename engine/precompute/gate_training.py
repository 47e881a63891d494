"""The temporal gate among the model versions: adapting it, and opening the live one."""

from dataclasses import asdict
from pathlib import Path

from engine.precompute.releases import new_version
from engine.precompute.training import JOB
from engine.progress import Progress
from engine.records.tasks import TEMPORAL
from engine.settings import load_settings
from engine.site import Site
from engine.timeline.gates.choice import open_gate
from engine.timeline.gates.verdict import Gate
from store.models import checked_folder
from store.tables import Model
from store.view import View
from store.workspace import DATABASE, Workspace

SEED = 7


def live_gate(view: View, progress: Progress) -> Gate:
    site, adapted = Site.of(view), view.live_models.get(TEMPORAL)
    folder = checked_folder(view.workspace, adapted) if adapted else None
    return open_gate(site.settings, site.cache, folder, progress)


def gate_for(folder: Path, progress: Progress) -> Gate:
    """The gate that precompute would use in this folder, which need not be a workspace yet."""
    if (folder / DATABASE).exists():
        return live_gate(View.of(Workspace(folder)), progress)
    return open_gate(load_settings(folder), progress=progress)


def adapt(workspace: Workspace, annotations: Path, progress: Progress) -> Model:
    from engine.timeline.gates.adaptation import adapt_gate

    with workspace.lock(JOB):
        view = View.of(workspace)
        settings = load_settings(workspace.folder)
        return new_version(
            view,
            TEMPORAL,
            lambda folder: {
                "method": "timeline",
                "sound": True,
                "sensitive": False,
                "facts": asdict(adapt_gate(settings, annotations, folder, SEED, progress)),
            },
            goes_live=lambda _: TEMPORAL not in view.live_models,
        )
