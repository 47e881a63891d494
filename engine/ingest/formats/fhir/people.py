"""Patient and Encounter."""

import re

from engine.ingest.formats.fhir.documents import Entry
from engine.ingest.formats.fhir.elements import Element, Fields, each, pick, text, wording
from engine.ingest.formats.fhir.references import References
from engine.ingest.formats.fhir.terms import terms
from engine.records import codes
from engine.records.codes import Setting

INTENSIVE = re.compile(r"\b[a-z]?icu\b|intensive care|critical care", re.IGNORECASE)


def patient(entry: Entry, _: References) -> Fields:
    resource = entry.resource
    return {
        "patient": entry.id,
        "sex": text(resource, "gender"),
        "born": text(resource, "birthDate"),
        "time": text(resource, "deceasedDateTime"),
        "deceased": resource.get("deceasedBoolean") is True,
        "race": _us_core(resource, "us-core-race"),
        "ethnicity": _us_core(resource, "us-core-ethnicity"),
    }


def is_replaced(entry: Entry) -> bool:
    links = each(entry.resource, "link") if entry.type == "Patient" else ()
    return any(text(link, "type") == "replaced-by" for link in links)


def _us_core(resource: Element, name: str) -> str | None:
    for extension in each(resource, "extension"):
        if (text(extension, "url") or "").endswith(name):
            for part in each(extension, "extension"):
                if said := text(part, "valueCoding", "display") or text(part, "valueString"):
                    return said
    return None


def encounter(entry: Entry, _: References) -> Fields:
    resource = entry.resource
    setting, start = _setting(resource), text(resource, "period", "start")
    end = text(resource, "period", "end")
    if text(resource, "status") in terms().open_statuses:
        end = None
    elif setting is Setting.OUTPATIENT:  # Or its diagnoses would wait for ever.
        end = end or start
    went_to = pick(resource, "hospitalization", "dischargeDisposition")
    has_died = any(map(_says_died, each(went_to, "coding")))
    return {
        "encounter": entry.id,
        "setting": setting.value,
        "time": start,
        "end": end,
        "priority": wording(pick(resource, "priority")),
        "disposition": codes.DIED if has_died else wording(went_to),
    }


def _says_died(coding: Element) -> bool:
    """A local code system may use the same numbers for something else."""
    code, system = text(coding, "code") or "", (text(coding, "system") or "").lower()
    return code in terms().deaths and (code.isalpha() or "nubc" in system)


def _setting(resource: Element) -> Setting:
    for identifier in each(resource, "identifier"):
        system = (text(identifier, "system") or "").rpartition("/")[2]
        if system in terms().identifier_systems:
            return terms().identifier_systems[system]
    stated = pick(resource, "class")
    coding = pick(stated, "coding") or stated
    said = {(text(coding, name) or "").lower() for name in ("code", "display")}
    matching = (setting for setting, names in terms().classes.items() if said & names)
    setting = next(matching, Setting.OUTPATIENT)
    if setting is Setting.INPATIENT and "partOf" in resource:
        places = [wording(pick(resource, name)) for name in ("type", "serviceType")]
        places.append(text(resource, "location", "location", "display"))
        if any(INTENSIVE.search(place) for place in places if place):
            return Setting.INTENSIVE_CARE
    return setting
