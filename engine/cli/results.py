"""Commands that write out what was published."""

import json
import sys
from typing import Annotated

import typer

from engine.cli.console import KnownAt, Patient, Source, Tasks, open_view, say
from store.errors import BadInput

export = typer.Typer(help="Write results to standard output.", no_args_is_help=True)


@export.command()
def assessments(context: typer.Context, tasks: Tasks = None, known_at: KnownAt = None) -> None:
    """Every case's latest assessment, as CSV."""
    from engine.records.tasks import choose_tasks
    from engine.review.exports.tables import assessments_table, write_csv
    from store import access
    from store.view import View

    person, view = open_view(context, known_at)
    now = View.of(view.workspace)
    choose_tasks(now, set(tasks or ()) - {model.task for model in now.models})
    table = assessments_table(view, tasks or ())
    detail = " ".join(tasks or ())
    access.log(
        view.workspace,
        person.name,
        access.Use.EXPORT,
        access.ALL_ASSESSMENTS,
        detail,
        seen_seq=view.seq,
    )
    write_csv(table, sys.stdout)
    if table.is_empty() and known_at is None:
        say("Nothing has been assessed. Run `chartproof precompute`.")


@export.command()
def cohort(
    context: typer.Context, task: Annotated[str, typer.Option(metavar="T", show_default=False)]
) -> None:
    """A task's cases with their outcomes, and who is left out, as CSV. It needs no model."""
    from engine.records.tasks import choose_tasks
    from engine.review.exports.tables import cohort_table, write_csv
    from store import access

    person, view = open_view(context)
    chosen = choose_tasks(view, [task])
    if not chosen:
        raise BadInput(f"{task} has no cases. `chartproof edges` lists what it finds.")
    table = cohort_table(view, chosen[0])
    access.log(
        view.workspace, person.name, access.Use.EXPORT, access.COHORT, task, seen_seq=view.seq
    )
    write_csv(table, sys.stdout)


@export.command()
def patient(
    context: typer.Context,
    patient: Patient,
    form: Annotated[str, typer.Option("--format", metavar="html|fhir|prov")] = "html",
    known_at: KnownAt = None,
    source: Source = None,
) -> None:
    """One patient, as a readable report, a FHIR R4 bundle or W3C PROV-JSON."""
    from engine.chart.patients import one_chart
    from engine.review.exports.patient import Form, export_patient

    if form not in set(Form):
        raise BadInput(f"There is no format {form}. Choose from {', '.join(Form)}.")
    person, view = open_view(context, known_at)
    if known_at and not view.find_patients(patient):
        raise BadInput("No patient had that id at the time given with --known-at. Check both.")
    written = export_patient(person, one_chart(view, patient, source), Form(form))
    sys.stdout.buffer.write(written.encode())


@export.command()
def summary(context: typer.Context, known_at: KnownAt = None) -> None:
    """Counts of the provenance graph's edges, as JSON. It names no patient and no concept."""
    from engine.review.exports.edges import site_summary
    from store import access

    person, view = open_view(context, known_at)
    access.log(
        view.workspace, person.name, access.Use.EXPORT, "the site summary", seen_seq=view.seq
    )
    print(json.dumps(site_summary(view), indent=2))
