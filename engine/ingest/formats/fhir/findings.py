"""Condition, Procedure, AllergyIntolerance and Observation."""

from engine.ingest.formats.fhir.documents import Entry
from engine.ingest.formats.fhir.elements import (
    Element,
    Fields,
    codes_in,
    each,
    number,
    period,
    pick,
    text,
    wording,
)
from engine.ingest.formats.fhir.references import References
from engine.ingest.formats.fhir.terms import coded, terms
from engine.records import codes
from store.shards import Kind

UCUM = "http://unitsofmeasure.org"
MOST_COMPONENTS = 255
PEOPLE = {"Patient", "RelatedPerson"}


def condition(entry: Entry, references: References) -> Fields:
    """Only a dated entry on the problem list is known before its encounter ends."""
    resource = entry.resource
    recorded, categories = text(resource, "recordedDate"), codes_in(resource, "category")
    is_listed = "problem-list-item" in categories and "encounter-diagnosis" not in categories
    fields = coded(pick(resource, "code")) | {
        "kind": Kind.DIAGNOSIS.value,
        "time": period(resource, "onset")["time"] or recorded,
        "end": period(resource, "abatement")["time"],
        "recorded": recorded,
        "text": min(codes_in(resource, "verificationStatus") & terms().doubts, default=None),
        "waits": not (is_listed and recorded),
    }
    if fields["waits"] and "encounter" not in resource:
        fields["encounter"] = references.encounter_of_diagnosis.get(entry.id)
    return fields


def procedure(entry: Entry, _: References) -> Fields:
    fields = coded(pick(entry.resource, "code")) | period(entry.resource, "performed")
    if fields.get("system") == codes.ICD9_DIAGNOSIS:  # One address serves both volumes.
        fields["system"] = codes.ICD9_PROCEDURE
    is_billed = fields.get("system") in terms().billed_systems
    return fields | {"kind": Kind.PROCEDURE.value, "waits": is_billed}


def allergy(entry: Entry, _: References) -> Fields:
    """Under a name of its own, or the substance would pass for a drug that was given."""
    resource = entry.resource
    substance, recorded = wording(pick(resource, "code")), text(resource, "recordedDate")
    return {
        "kind": Kind.OBSERVATION.value,
        "name": substance and f"Allergy: {substance}",
        "time": period(resource, "onset")["time"] or recorded,
        "recorded": recorded,
    }


def observation(entry: Entry, _: References) -> Fields:
    resource = entry.resource
    categories, components = codes_in(resource, "category"), each(resource, "component")
    if len(components) > MOST_COMPONENTS:
        return {"fault": f"has more than {MOST_COMPONENTS} components"}
    if any(_is_someone_else(focus, resource) for focus in each(resource, "focus")):
        return {"fault": "has another person as its focus, such as a fetus or a donor"}
    kind = Kind.VITAL if "vital-signs" in categories else Kind.OBSERVATION
    fields = _result(resource) | period(resource, "effective")
    fields |= {
        "kind": (Kind.LAB if "laboratory" in categories else kind).value,
        "issued": text(resource, "issued"),
        "recorded": fields["end"],  # What was collected over a period is known at its end.
        "components": len(components),
    }
    for position, component in enumerate(components):
        fields |= {f"{name}{position}": value for name, value in _result(component).items()}
    return fields


def _is_someone_else(focus: Element, resource: Element) -> bool:
    target = text(focus, "reference") or ""
    is_person = not PEOPLE.isdisjoint({text(focus, "type"), *target.split("/")})
    return is_person and target != text(resource, "subject", "reference")


def _usual_range(element: Element) -> Element | None:
    """A result may also list a range to treat towards, or a critical one."""
    ranges = each(element, "referenceRange")
    return next((r for r in ranges if "type" not in r or "normal" in codes_in(r, "type")), None)


def _result(element: Element) -> Fields:
    fields = coded(pick(element, "code"))
    quantity = pick(element, "valueQuantity")
    if quantity is None:
        fields["value"], fields["text"] = number(element, "valueInteger"), _words(element)
    else:
        fields["value"] = value = number(quantity, "value")
        ucum = text(quantity, "code") if text(quantity, "system") == UCUM else None
        fields["unit"] = ucum or text(quantity, "unit") or text(quantity, "code")
        if comparator := text(quantity, "comparator"):
            fields["text"] = None if value is None else f"{comparator}{value:.12g}"
        elif value is None:
            fields["text"] = text(quantity, "value")
    if usual := _usual_range(element):
        fields["low"], fields["high"] = (number(usual, end, "value") for end in ("low", "high"))
    return fields


def _words(element: Element) -> str | None:
    if isinstance(answer := element.get("valueBoolean"), bool):
        return "yes" if answer else "no"
    for name, first, mark, second in (
        ("valueRange", "low", " to ", "high"),
        ("valueRatio", "numerator", ":", "denominator"),
    ):
        if name in element:
            return mark.join(text(element, name, end, "value") or "?" for end in (first, second))
    return (
        text(element, "valueString")
        or wording(pick(element, "valueCodeableConcept"))
        or text(element, "valueDateTime")
        or text(element, "valueTime")
    )
