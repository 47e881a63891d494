"""A FHIR R4 collection: the patient, a RiskAssessment for each current case, and Provenance."""

from collections.abc import Iterator
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from engine.chart.answers import State
from engine.review.exports.dossier import Dossier, Finding
from engine.review.history import deed
from store.tables import Clock

Resource = dict[str, Any]
PARTICIPANT_TYPES = "http://terminology.hl7.org/CodeSystem/provenance-participant-type"


def bundle(dossier: Dossier) -> Resource:
    chart, head = dossier.chart, dossier.chart.view.head
    assert head is not None
    identifier = {"value": chart.patient_id, "assigner": {"display": chart.source_name}}
    resources: dict[str, Resource] = {
        "patient": {"resourceType": "Patient", "identifier": [identifier]}
    }
    for finding in dossier.findings:
        resources |= _assessed(dossier, finding)
    resources |= _reviewed(dossier)
    return {
        "resourceType": "Bundle",
        "identifier": {"system": "urn:chartproof:chain-head", "value": head.hash},
        "type": "collection",
        "timestamp": head.recorded_at,
        "entry": [
            {"fullUrl": _url(dossier, key), "resource": each} for key, each in resources.items()
        ],
    }


def _url(dossier: Dossier, key: str) -> str:
    return uuid5(NAMESPACE_URL, f"urn:chartproof:{dossier.chart.subject}:{key}").urn


def _assessed(dossier: Dossier, finding: Finding) -> Iterator[tuple[str, Resource]]:
    card, key = finding.card, f"assessment/{finding.seal.hash}/{finding.task.name}"
    model = f"model/{finding.task.name}/{finding.row.version}"
    basis = list(
        {
            e.origin: {"display": f"{e.name} ({e.origin})"}
            for c in finding.claims
            for e in c.sources
        }.values()
    )
    assessment: Resource = {
        "resourceType": "RiskAssessment",
        "identifier": [{"system": "urn:chartproof:case", "value": finding.case.id}],
        "status": "final" if card.answer.state is State.ESTIMATED else "cancelled",
        "method": {"text": card.model.name},
        "code": {"text": finding.task.question},
        "subject": {"reference": _url(dossier, "patient")},
        "performer": {"reference": _url(dossier, model)},
    }
    # A time of day would need a UTC offset, which the record's wall clock does not have.
    if finding.case.moment and dossier.chart.clock is Clock.CALENDAR:
        assessment["occurrenceDateTime"] = finding.case.moment.date().isoformat()
    if basis:
        assessment["basis"] = basis
    if card.answer.probability is None:
        assessment["note"] = [{"text": f"{card.answer.headline}. {card.answer.reason}"}]
    else:
        prediction: Resource = {
            "outcome": {"text": finding.task.title},
            "probabilityDecimal": round(card.answer.probability * 100, 2),  # R4 wants a percentage.
            "qualitativeRisk": {"text": "Flagged" if card.answer.flagged else "Not flagged"},
        }
        assessment["prediction"] = [prediction]
        if cautions := list(filter(None, (card.answer.caution, card.model.caution))):
            assessment["note"] = [{"text": each} for each in cautions]
    yield key, assessment
    yield (
        model,
        {"resourceType": "Device", "deviceName": [{"name": card.model.name, "type": "model-name"}]},
    )
    provenance = _provenance(
        {"reference": _url(dossier, key)},
        finding.seal.recorded_at,
        "assembler",
        {"reference": _url(dossier, model)},
    )
    sources = {"entity": [{"role": "source", "what": each} for each in basis]} if basis else {}
    yield f"provenance/{key}", provenance | sources


def _reviewed(dossier: Dossier) -> Iterator[tuple[str, Resource]]:
    for review, _ in dossier.reviews:
        for action in review.handling.history:
            provenance = _provenance(
                {"display": review.matter.title},
                action.recorded_at,
                "author",
                {"display": action.actor},
            )
            provenance["activity"] = {"text": deed(dossier.chart, action)}
            if action.reason:
                provenance["reason"] = [{"text": action.reason}]
            yield f"review/{action.seq}", provenance


def _provenance(target: Resource, recorded: str, role: str, who: Resource) -> Resource:
    agent = {"type": {"coding": [{"system": PARTICIPANT_TYPES, "code": role}]}, "who": who}
    return {
        "resourceType": "Provenance",
        "target": [target],
        "recorded": recorded,
        "agent": [agent],
    }
