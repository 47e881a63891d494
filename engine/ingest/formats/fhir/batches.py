"""Gathers the resources of many files into large batches of one type."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime

import polars as pl

from engine.ingest.files import InputFile
from engine.ingest.formats.fhir import events, findings, medications, notes, people
from engine.ingest.formats.fhir.documents import Entry, entries
from engine.ingest.formats.fhir.elements import Fields, codes_in, each, pick, text
from engine.ingest.formats.fhir.references import References
from engine.ingest.formats.fhir.terms import terms
from engine.ingest.rows import FILE
from engine.ingest.staging import Staging
from engine.ingest.tables import ROW

ROWS_IN_MEMORY = 100_000
NOTE_CHARACTERS_PER_ROW = 500  # A note counts as this much text's worth of rows.
OFFSET = re.compile(r"T.*(Z|[+-]\d\d:\d\d)$")
FLATTENERS: dict[str, Callable[[Entry, References], Fields]] = {
    "Patient": people.patient,
    "Encounter": people.encounter,
    "Condition": findings.condition,
    "Procedure": findings.procedure,
    "Observation": findings.observation,
    "AllergyIntolerance": findings.allergy,
    "MedicationRequest": medications.request,
    "MedicationDispense": medications.dispense,
    "MedicationAdministration": medications.administration,
    "MedicationStatement": medications.statement,
    "Immunization": medications.immunization,
    "DocumentReference": notes.document,
    "DiagnosticReport": notes.report,
}
# By type, and by the bit length of the number of components: a wide row would widen its batch.
Pending = defaultdict[tuple[str, int], list[Fields]]


def read_files(staging: Staging, files: Sequence[InputFile]) -> None:
    references = References(files)
    pending: Pending = defaultdict(list)
    others: Counter[str] = Counter()
    weight, replaced = 0, 0
    for file in files:
        faults: list[tuple[int, str]] = []
        for row, entry in entries(file, staging.advance):
            if isinstance(entry, str):
                faults.append((row, str(entry)))
            elif entry.type not in FLATTENERS:
                others[entry.type if entry.type.isalpha() else "unknown"] += 1
            else:
                replaced += people.is_replaced(entry)
                fields = _flattened(entry, references)
                fields[FILE], fields[ROW] = file.name, row
                if staging.clock.zone is None:
                    _localise_instants(fields)
                components = fields.get("components", 0)
                pending[entry.type, components.bit_length()].append(fields)
                weight += 1 + components + len(fields.get("note") or "") // NOTE_CHARACTERS_PER_ROW
            if weight + len(faults) >= ROWS_IN_MEMORY:
                _stage(staging, pending)
                staging.refuse(file.name, faults)
                weight, faults = 0, []
        staging.refuse(file.name, faults)
    _stage(staging, pending)
    if replaced:
        staging.warnings.append(
            f"Patients whom the source has merged into another (Patient.link): {replaced:,}. Each "
            "stays a chart of its own here, until its resources come under the surviving id."
        )
    for name, count in sorted(others.items()):
        listed = staging.dictionaries if name == "Medication" else staging.passed_over
        listed.append(f"{name} resources ({count:,})")


def _flattened(entry: Entry, references: References) -> Fields:
    resource = entry.resource
    statuses = {text(resource, "status"), text(resource, "docStatus")}
    statuses |= codes_in(resource, "verificationStatus")
    is_void = resource.get("doNotPerform") is True or not terms().void_statuses.isdisjoint(statuses)
    is_void |= text(resource, "intent") in terms().suggestions
    subject = pick(resource, "subject") or pick(resource, "patient")
    context = pick(resource, "encounter") or pick(resource, "context")
    if entry.type == "DocumentReference":
        context = pick(context, "encounter")
    fields = {
        "id": entry.id,
        "patient": references.id(entry, subject, "Patient"),
        "encounter": references.id(entry, context, "Encounter"),
        "updated": text(resource, "meta", "lastUpdated"),
        "void": is_void,
    } | FLATTENERS[entry.type](entry, references)
    if any(part.get("modifierExtension") for part in (resource, *each(resource, "component"))):
        fields["fault"] = "has a modifierExtension, which may reverse its meaning"
    return fields


def _localise_instants(fields: Fields) -> None:
    """Servers stamp in UTC what clinicians date in local time, and that is no second site."""
    for name in ("issued", "updated"):
        stamp, own = fields.get(name), fields.get("time") or ""
        if not stamp or stamp[-6:] == own[-6:] or not OFFSET.search(stamp):
            continue
        try:
            instant = datetime.fromisoformat(stamp)
            if OFFSET.search(own) and not instant.utcoffset():
                instant = instant.astimezone(datetime.fromisoformat(own).tzinfo)
        except (ValueError, OverflowError):
            continue  # The row is set aside when its times are read.
        fields[name] = instant.replace(tzinfo=None).isoformat(" ")


def _stage(staging: Staging, pending: Pending) -> None:
    for (resource_type, _), batch in pending.items():
        width = max(fields.get("components", 0) for fields in batch)
        schema = events.columns(resource_type, width) | {FILE: pl.String, ROW: pl.Int64}
        frame = pl.from_dicts(batch, schema)
        with staging.rows(frame, frame[FILE], resource_type) as rows:
            events.convert(rows, resource_type)
    pending.clear()
