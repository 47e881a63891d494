"""A patient's provenance graph as a picture."""

from collections.abc import Sequence

from components.colours import ACCENT, ALERT, INK, QUIET
from components.graph import Link as Line
from components.graph import Node, draw_graph
from components.markup import div, show
from engine.chart.links import Link
from engine.chart.wording import as_sentence
from engine.text.concepts import ConceptKind
from engine.timeline.edges import CONFLICT_TYPES, FACT_TYPES, Replacement, without_dose
from store.tables import EdgeType

PATIENT = " patient"  # No concept's name begins with a space.
NODES = {
    ConceptKind.DIAGNOSIS: (INK, "dot"),
    ConceptKind.TREATMENT: (ACCENT, "square"),
    ConceptKind.SYMPTOM: (QUIET, "triangle"),
}
LEGEND = (
    "● diagnosis   ■ treatment   ▲ symptom   ★ the patient. A dashed line is withheld or closed."
)


def draw_provenance(links: Sequence[Link], height: int) -> None:
    nodes, lines = {}, []
    for link in links:
        claim, content = link.claim, link.claim.content
        # A drug is one node whatever its dose, or its orders would hang from a second one.
        first, second = without_dose(claim.ends[0]), claim.ends[1] and without_dose(claim.ends[1])
        kinds = claim.mentions[0].concept.kind, claim.mentions[-1].concept.kind
        for name, kind in zip((first, second), kinds, strict=True):
            if name:
                nodes[name] = Node(name, as_sentence(name), "", *NODES[kind])
        if claim.type in FACT_TYPES.values():
            nodes[PATIENT] = Node(PATIENT, "Patient", "", QUIET, "star", 16)
            lines.append(Line(PATIENT, first, dashed=not link.stands, arrow=False))
            continue
        if isinstance(content, Replacement):
            label = content.revision.kind.replace("_", " ")
        else:
            label = "withheld" if claim.type is EdgeType.ABSTAINED else claim.type.lower()
        colour = ALERT if claim.type in CONFLICT_TYPES else QUIET if label == "withheld" else INK
        is_dashed = claim.type is EdgeType.ABSTAINED or not link.stands
        lines.append(
            Line(
                first,
                second or first,
                label,
                colour,
                is_dashed,
                arrow=label not in ("withheld", "overlap"),
            )
        )
    draw_graph(list(nodes.values()), list(dict.fromkeys(lines)), height, "The listed claims.")
    show(div("cp-small", LEGEND))
