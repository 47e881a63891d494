"""Every reader, method, command and page, on a small and a large input."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import typer

from benchmarks.setting import LARGE, LARGE_DEMO, MOST_EVENTS, SMALL, SMALL_DEMO, Setting, Table
from benchmarks.timing import Failed, Run, chartproof, until_serving
from engine.cli.main import app

Cells = tuple[object, ...]
READERS = (
    *("mimic-iv", "mimic-iii", "omop", "meds", "ehrshot", "fhir"),
    *("physionet-2012", "tables", "mapping", "notes"),
)
METHODS = {
    "readmission": "KAMELEON",
    "incident_acute_mi": "Routing",
    "locus_of_care": "GRACE, quick profile",
    "temporal": "Temporal gate",
}
METHOD_COPIES = (3, 7)  # Of 300 patients. With fewer than 900, some methods only abstain.
NOTE_LINES = {SMALL_DEMO: 10, LARGE_DEMO: 200}
SENTENCE = "On day {} Dr. Lee found pneumonia, and ceftriaxone was started afterwards."
WHY = ("--reason", "Timing")

READER_TABLE = Table("Readers", ("Reader", "Rows", "Small", "Rows", "Large", "Rows a second"))
METHOD_TABLE = Table(
    "Methods", ("Method", "Command", *(f"{300 * n:,} patients" for n in METHOD_COPIES))
)
COMMAND_TABLE = Table(
    "Commands", ("Command", f"Demo of {SMALL_DEMO} patients", f"Demo of {LARGE_DEMO:,}")
)
PAGE_TABLE = Table(
    "Pages", ("Page: script, drawn (ms)", f"{SMALL_DEMO} patients", "100,000", "100,000 events")
)
NIGHT_TABLE = Table("Steps at size", ("Events", "Step", "Result"))


def readers(setting: Setting) -> Iterator[Cells]:
    for reader in READERS:
        small, large = (setting.ingested(reader, copies).run for copies in (SMALL, LARGE))
        few, many = (json.loads(each.output)["read"] for each in (small, large))
        yield (
            reader,
            f"{few:,}",
            small,
            f"{many:,}",
            large,
            f"{many / large.seconds:,.0f}",
        )


def methods(setting: Setting) -> Iterator[Cells]:
    setting.train_gate()
    workspaces = [setting.ingested("tables", copies).workspace for copies in METHOD_COPIES]
    for workspace in workspaces:
        shutil.copytree(setting.demo(SMALL_DEMO).workspace / "tasks", workspace / "tasks")
    for task, method in METHODS.items():
        for command in ("precompute",) if task == "temporal" else ("train", "precompute"):
            runs = [chartproof(workspace, command, "--task", task) for workspace in workspaces]
            shown = (f"{run}, abstains" if "abstains" in run.output else run for run in runs)
            yield method, f"`{command} --task {task}`", *shown


def commands(setting: Setting) -> Iterator[Cells]:
    timed = {"ingest"}  # Among the readers.
    sizes = (_every_command(setting, patients) for patients in (SMALL_DEMO, LARGE_DEMO))
    for (name, small), (_, large) in zip(*sizes, strict=True):
        timed.add(name)
        yield f"`{name}`", small, large
    if untimed := [name for name in _command_names() if name not in timed]:
        yield "Not timed: " + ", ".join(f"`{name}`" for name in untimed), "", ""


def _every_command(setting: Setting, patients: int) -> Iterator[tuple[str, Run | str]]:
    """In an order in which each finds what it needs, on a copy that they may change."""
    demo = setting.demo(patients)
    workspace, backup = setting.empty(f"copy-{patients}"), setting.empty(f"backup-{patients}")
    shutil.copytree(demo.workspace, workspace)
    yield "demo", demo.run
    yield "serve", until_serving(workspace)
    yield "review queue", (queue := chartproof(workspace, "review", "queue"))
    edge, patient, *_ = queue.output.split("\t")
    theirs, task = ("--patient", patient), "readmission"
    yield "review find", (found := chartproof(workspace, "review", "find", *theirs))
    note, *_ = re.findall(r"(event:\S+)\t.*\nsentence:", found.output)
    is_large = patients == LARGE_DEMO
    copies = LARGE if is_large else SMALL
    abstracts = (
        setting.data / "literature" / ("bc5cdr" if is_large else "pubmed-formats/pubmed1.xml")
    )
    lines = _note_lines(setting.scratch / "notes.jsonl", NOTE_LINES[patients])
    annotations = setting.input("annotations", copies)
    arguments: dict[str, tuple[str | Path | int, ...]] = {
        "mapping": (setting.input("mapping", copies) / "encounters.csv",),
        "quarantine": (),
        "precompute": (),  # With nothing changed.
        "evaluate": ("--task", task),
        "export assessments": (),
        "export cohort": ("--task", task),
        "export patient": theirs,
        "export summary": (),
        "export facts": ("--task", task),
        "edges": ("--json",),
        "review dismiss": (edge, *WHY),
        "review close": (edge, "--never-true", *WHY),
        "review reopen": (edge, *WHY),
        "review purge": (note, *WHY),
        "train": ("--task", task),
        "models compare": (task,),
        "models approve": (task, 2, *WHY),
        "models rollback": (task, *WHY),
        "models list": (),
        "models show": (task,),
        "models suspend": (task, *WHY),
        "models resume": (task, *WHY),
        "audit": (),
        "doctor": (),
        "verify": (),
        "backup": (backup,),
        "restore": (backup,),
        "notes assert": (lines,),
        "notes relate": (lines,),
        "notes mask": (lines,),
        "knowledge build": (abstracts,),
        "models bound": ("--error-rate", "0.5", "--annotations", annotations, *WHY),
        "models prepare": (setting.empty("prepared"),),
        "models accept": (task, "weight", *WHY),
        "models drop": (task, "weight", *WHY),
        "ehrshot": (),
    }
    leaky = setting.ingested("leaky", copies).workspace
    with suppress(Failed):  # It is refused, for the input that is then ruled on.
        chartproof(leaky, "train", "--task", task)
    elsewhere = dict.fromkeys(("models accept", "models drop"), leaky)
    elsewhere["ehrshot"] = setting.ingested("labelled", copies).workspace
    for name, own in arguments.items():
        try:
            yield name, chartproof(elsewhere.get(name, workspace), *name.split(), *own)
        except Failed as error:
            yield name, f"**failed**: {error}"


def _note_lines(file: Path, count: int) -> Path:
    with file.open("w") as stream:
        for text in map(SENTENCE.format, range(count)):
            first, second = (
                (text.index(w), text.index(w) + len(w)) for w in ("pneumonia", "ceftriaxone")
            )
            request = {"text": text, "span": first, "first": first, "second": second}
            print(json.dumps(request), file=stream)
    return file


def _command_names() -> Iterator[str]:
    for name, command in vars(typer.main.get_command(app))["commands"].items():
        yield from (f"{name} {each}".strip() for each in getattr(command, "commands", [""]))


def pages(setting: Setting) -> Iterator[Cells]:
    """Medians. The large workspace is the demo, padded."""
    small, large = setting.pages(SMALL_DEMO), setting.pages(LARGE_DEMO)
    columns = ((small, "alone"), (large, "alone"), (large, "longest record"))
    for page in dict.fromkeys(what for load, what, _ in large if load == "alone"):
        cells = (
            ", ".join(
                f"{found[load, page, part]['median_ms']:,}"
                for part in ("script", "drawn")
                if (load, page, part) in found
            )
            for found, load in columns
        )
        yield page, *cells


def nights(setting: Setting) -> Iterator[Cells]:
    """The steps behind the row of 40M events."""
    for events in (MOST_EVENTS // 10, MOST_EVENTS):
        for printed in setting.nights(events).splitlines():
            step, _, result = printed.partition(": ")
            yield f"{events // 10**6}M", step, result
