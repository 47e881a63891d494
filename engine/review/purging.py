"""Purging a misfiled note: it is closed for good, and its words leave the workspace."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from engine.chart import events, wording
from engine.chart.patients import Chart
from engine.records.notes import IS_NOTE
from engine.review.actions import checked_row
from engine.review.people import Person
from engine.review.targets import Target, reference
from store import access, purge
from store.access import AccessQuery, Use
from store.errors import BadInput, ChartproofError, WorkspaceBusy
from store.ledger import Batch
from store.tables import Act, BatchKind, Closure, TargetKind
from store.view import PURGE
from store.workspace import JOB

MOST_TWINS = 10  # Named. A stock phrase may be the whole text of thousands.


@dataclass(frozen=True)
class Purge:
    chart: Chart
    target: Target
    versions: pl.DataFrame  # Of the note.
    twins: pl.DataFrame  # Other notes with the same text, which is stored only once.

    @classmethod
    def of(cls, chart: Chart, target: Target) -> "Purge":
        is_it = pl.col("event_id") == int(target.id) if target.kind is TargetKind.EVENT else False
        versions = events.versions(chart).filter(IS_NOTE, is_it)
        if versions.is_empty():
            raise BadInput(
                "Only a whole note can be purged. `chartproof review find` lists each note's id "
                "beside its title."
            )
        having = purge.notes_with(chart.view, versions["text_value"].to_list())
        twins = having.remove(is_it, subject_id=chart.subject)
        return cls(chart, target, versions, twins)

    def carry_out(self, person: Person, reason: str) -> None:
        """Doing it again finishes one that was interrupted."""
        chart, workspace = self.chart, self.chart.view.workspace
        row = checked_row(person, chart, self.target, Act.CLOSE, reason)[2]
        # No job may write the words again. Taking a lock also clears what a killed job left.
        with workspace.lock("ingest"), workspace.lock(JOB):
            assessments, exchanges = purge.prompted(
                chart.view, chart.subject, int(self.target.id), self._ingest
            )
            own = set(self.versions["text_value"]) - set(self.twins["text_value"])
            with Batch.alone(workspace, BatchKind.REVIEW) as batch:
                assert batch.held is not None
                summary = purge.erase(batch.held, [*own, *exchanges], assessments)
                batch.add(Closure, [row])
                seq = batch.seal(summary, person.name)
            written = reference(chart, self.target)
            try:
                access.log(workspace, person.name, Use.CHANGE, PURGE, written, [chart.subject], seq)
                purge.scrub(workspace)
            except WorkspaceBusy:
                raise
            except ChartproofError as error:
                raise ChartproofError(
                    f"The note is purged, but its words may be left in free pages. {error} "
                    "Then run this command again."
                ) from None

    def remains(self) -> Iterator[str]:
        """Where its words, or what was drawn from them, may still be."""
        view = self.chart.view
        twins = sorted(set(self.twins.select("subject_id", "event_id").rows()))
        for subject, event_id in twins[:MOST_TWINS]:
            twin = Chart.find(view, subject)
            assert twin is not None
            name = reference(twin, Target(TargetKind.EVENT, str(event_id)))
            yield f"The same text in a note of patient {twin.patient_id}, {name}. It stays there."
        if twins[MOST_TWINS:]:
            yield f"The same text in {wording.counted(len(twins) - MOST_TWINS, 'more note')}."
        yield f"The extract: {', '.join(self.versions['file'].unique().sort())}."
        arrival = view.seal_of(self._ingest)
        for model in view.models:
            if model.files and model.seen_seq >= arrival.seq:
                folder = view.workspace.folder / model.path
                yield f"{folder}, trained since the note came. It may have learnt from it."
        since = AccessQuery(use=Use.EXPORT, since=arrival.recorded_at)
        for entry in reversed(access.search(view.workspace, since)):
            if entry.what == access.BACKUP or self.chart.subject in entry.patients:
                when = wording.recorded(entry.recorded_at)
                yield f"The export by {entry.actor} on {when}: {entry.what}."
        folder = view.workspace.folder
        for aside in sorted(folder.parent.iterdir()):
            if aside.name.startswith(f"{folder.name}-before-"):
                yield f"{aside}, which a restore set aside."
        yield "In the ledger: its title and times, the findings drawn from it, and typed reasons."
        yield "The memory of a running dashboard, and any chat endpoint that was sent the note."

    @property
    def _ingest(self) -> int:
        return int(min(self.versions["ingest"]))
