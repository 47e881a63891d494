"""W3C PROV-JSON: what was derived from which event, by which model, and who corrected it."""

from collections import defaultdict
from typing import Any

from engine.hashing import digest
from engine.review.exports.dossier import Dossier, Finding
from engine.review.history import deed
from store import edges
from store.tables import Act, Ledger

PREFIX = {"cp": "urn:chartproof:"}


class _Document:
    def __init__(self) -> None:
        self.records: dict[str, dict[str, Any]] = defaultdict(dict)

    def add(self, kind: str, name: str, **attributes: object) -> str:
        known = {_attribute(key): value for key, value in attributes.items() if value is not None}
        self.records[kind].setdefault(f"cp:{name}", {}).update(known)
        return f"cp:{name}"

    def relate(self, kind: str, **ends: str) -> None:
        self.records[kind][f"_:{digest(kind, *ends.values())}"] = {
            f"prov:{k}": v for k, v in ends.items()
        }

    def agent(self, name: str, kind: str) -> str:
        typed = {"$": f"prov:{kind}", "type": "xsd:QName"}
        return self.add("agent", f"agent-{digest(name)}", label=name, type=typed)

    def made(self, entity: str, seal: Ledger, model: str, sources: set[str]) -> None:
        run = self.add(
            "activity", f"entry-{seal.seq}", label="Precompute", endTime=seal.recorded_at
        )
        self.relate("wasGeneratedBy", entity=entity, activity=run, time=seal.recorded_at)
        self.relate("wasAttributedTo", entity=entity, agent=self.agent(model, "SoftwareAgent"))
        for source in sorted(sources):
            self.relate("wasDerivedFrom", generatedEntity=entity, usedEntity=source)


def _attribute(name: str) -> str:
    return f"prov:{name}" if name in ("label", "type", "endTime") else f"cp:{name}"


def document(dossier: Dossier) -> dict[str, Any]:
    chart, built = dossier.chart, _Document()
    assert chart.view.head is not None
    built.add(
        "entity",
        "patient",
        label=chart.patient_id,
        source=chart.source_name,
        chainHead=chart.view.head.hash,
    )
    for finding in dossier.findings:
        _assessed(built, finding)
    for edge in edges.edges(chart.view, [chart.subject]):
        link = dossier.graph.links[edge.edge_id]
        state = dossier.graph.state(link) or "Stands"
        entity = built.add(
            "entity", f"edge-{link.id}", label=link.statement, edgeType=edge.type, state=state
        )
        notes = {
            built.add("entity", f"event-{m.note_id.partition(':')[0]}") for m in link.claim.mentions
        }
        built.made(entity, chart.view.seal_of(edge.batch_id), edge.model, notes)
    for review, _ in dossier.reviews:
        target = review.matter.target
        name = target.id if target.id.lstrip("-").isalnum() else digest(target.id)
        entity = built.add("entity", f"{target.kind}-{name}", label=review.matter.title)
        for action in review.handling.history:
            said = {"label": deed(chart, action), "reason": action.reason or None}
            activity = built.add(
                "activity", f"entry-{action.seq}", endTime=action.recorded_at, **said
            )
            built.relate(
                "wasAssociatedWith", activity=activity, agent=built.agent(action.actor, "Person")
            )
            relation = "wasInvalidatedBy" if action.act is Act.CLOSE else "used"
            built.relate(relation, entity=entity, activity=activity, time=action.recorded_at)
    return {"prefix": PREFIX, **built.records}


def _assessed(built: _Document, finding: Finding) -> None:
    answer = finding.card.answer
    entity = built.add(
        "entity",
        f"assessment-{finding.seal.seq}-{finding.task.name}",
        label=finding.task.question,
        case=finding.case.id,
        state=answer.state,
        probability=answer.probability,
        caution=answer.caution or None,
        inputFingerprint=finding.row.fingerprint,
    )
    sources = {
        built.add(
            "entity",
            f"event-{entry.event_id}",
            label=f"{entry.name} {entry.result}".strip(),
            origin=entry.origin,
        )
        for claim in finding.claims
        for entry in claim.sources
    }
    built.made(entity, finding.seal, finding.card.model.name, sources)
