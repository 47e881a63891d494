"""Commands for reviewers. They make the same engine calls as the pages."""

import json
import sys
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from engine.cli.console import Json, KnownAt, Patient, Source, open_view, print_row, say
from store.errors import BadInput

if TYPE_CHECKING:
    from engine.chart.patients import Chart
    from engine.review.people import Person
    from engine.review.targets import Target

app = typer.Typer(help="Correct the record, without erasing its history.", no_args_is_help=True)

Reference = Annotated[
    str, typer.Argument(metavar="EDGE", help="An id from `edges`, `review find` or `review queue`.")
]
Reason = Annotated[str, Option(metavar="TEXT", help="Kept in the ledger.", show_default=False)]
DAY = ["%Y-%m-%d"]


def edges(
    context: typer.Context,
    patient: Annotated[str | None, Option(metavar="P", help="Only this patient.")] = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """List the provenance graph's edges."""
    from engine.chart.patients import Chart, find_charts
    from engine.review.exports.edges import edge_list
    from store import access
    from store.edges import subjects_with_edges

    person, view = open_view(context, known_at)
    if patient is None:
        charts = [
            chart for s in sorted(subjects_with_edges(view)) if (chart := Chart.find(view, s))
        ]
    elif not (charts := find_charts(view, patient)) and not known_at:
        raise BadInput("No patient has the id given with --patient. Check the id.")
    access.log(
        view.workspace,
        person.name,
        access.Use.VIEW,
        "the edges",
        "",
        [c.subject for c in charts],
        view.seq,
    )
    found = [edge for chart in charts for edge in edge_list(chart)]
    if as_json:
        print(json.dumps(found))
        return
    for edge in found:
        state = "open" if edge["open"] else "closed"
        print_row(edge["id"], edge["patient_id"], edge["type"], state, edge["statement"])


@app.command()
def close(
    context: typer.Context,
    edge: Reference,
    reason: Reason,
    since: Annotated[
        datetime | None,
        Option("--from", formats=DAY, metavar="DATE", help="No longer true from then."),
    ] = None,
    never_true: Annotated[bool, Option("--never-true", help="It was never true.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what it would reach.")] = False,
) -> None:
    """Close an edge, an event or a sentence, and list the assessments that this makes stale."""
    from engine.review import actions, impact
    from engine.review.targets import require_matter

    if never_true == bool(since):
        raise BadInput("Give either --from DATE or --never-true.")
    person, chart, target = _find(context, edge)
    day = since.date() if since else None
    affected = impact.preview(person, chart, require_matter(chart, target), day)
    if not dry_run:
        actions.close(person, chart, target, reason, day)
    print("Closing it would make stale:" if dry_run else "Closed. Stale until the next precompute:")
    for each in affected:
        print_row(f"  {each.question}, {each.case}; seen by {', '.join(each.viewers) or 'nobody'}")
    if not affected:
        print("  no assessment")


@app.command()
def reopen(context: typer.Context, edge: Reference, reason: Reason) -> None:
    """Undo a closure, as a new event."""
    from engine.review import actions

    actions.reopen(*_find(context, edge), reason)
    print("Reopened.")


@app.command()
def purge(
    context: typer.Context,
    note: Annotated[str, typer.Argument(metavar="NOTE", help="A note's id from `review find`.")],
    reason: Reason,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what it would do.")] = False,
) -> None:
    """Erase a misfiled note's text for good, on record, and list what cannot be erased."""
    from engine.review.purging import Purge
    from engine.review.targets import require_matter

    person, chart, target = _find(context, note)
    planned, title = Purge.of(chart, target), require_matter(chart, target).title
    if not dry_run:
        planned.carry_out(person, reason)
    print_row(f"{'Would purge' if dry_run else 'Purged'} from patient {chart.patient_id}: {title}")
    print("What a purge cannot reach:")
    for place in planned.remains():
        print_row(f"  {place}")
    if not dry_run:
        say("Run `chartproof precompute` to assess the patient without it.")


@app.command()
def dismiss(context: typer.Context, edge: Reference, reason: Reason) -> None:
    """Take an item off the queue, and leave the record as it is."""
    from engine.review import actions

    actions.dismiss(*_find(context, edge), reason)
    print("Dismissed.")


@app.command()
def queue(context: typer.Context) -> None:
    """List the disputes, contradictions and abstentions that await review, and what is closed."""
    from engine.review.queue import Pile, Queue
    from store import access

    person, view = open_view(context)
    found = Queue.of(person, view)
    items = [(pile, item) for pile in Pile for item in found.items(pile, slice(None))]
    subjects = {item.chart.subject for _, item in items}
    access.log(view.workspace, person.name, access.Use.VIEW, "the queue", "", subjects, view.seq)
    for pile, item in items:
        print_row(item.reference, item.chart.patient_id, pile.lower(), item.matter.title)


@app.command()
def find(
    context: typer.Context,
    patient: Patient,
    words: Annotated[str, typer.Argument(metavar="[TEXT]", help="Only what holds this text.")] = "",
    source: Source = None,
) -> None:
    """List a patient's events and sentences, with the ids that close them."""
    from engine.chart.patients import one_chart
    from engine.review.targets import closable, reference
    from store import access

    person, view = open_view(context)
    chart = one_chart(view, patient, source)
    access.log(
        view.workspace,
        person.name,
        access.Use.SEARCH,
        "the record",
        words,
        [chart.subject],
        view.seq,
    )
    for matter in closable(chart):
        if words.lower() in matter.title.lower():
            print_row(reference(chart, matter.target), matter.title)


def audit(
    context: typer.Context,
    person: Annotated[str, Option(metavar="NAME", help="Only this person.")] = "",
    patient: Annotated[str, Option(metavar="P", help="Only this patient.")] = "",
    since: Annotated[datetime | None, Option(formats=DAY, metavar="DATE", help="In UTC.")] = None,
) -> None:
    """Print the audit log as CSV, the newest first."""
    import polars as pl

    from engine.review.audit import AuditLine, AuditQuery, search_log
    from engine.review.exports.tables import write_csv
    from store import access

    user, view = open_view(context)
    lines = search_log(user, view, AuditQuery(person, patient, first_day=since and since.date()))
    access.log(view.workspace, user.name, access.Use.EXPORT, "the audit log", seen_seq=view.seq)
    schema = dict.fromkeys(AuditLine.__annotations__, pl.String)
    write_csv(pl.DataFrame([asdict(line) for line in lines], schema), sys.stdout)
    if not lines:
        say("No entry matches.")


def _find(context: typer.Context, written: str) -> tuple["Person", "Chart", "Target"]:
    from engine.review.targets import dereference

    person, view = open_view(context)
    return person, *dereference(view, written)
