"""What a reader should know of the model behind an estimate."""

from dataclasses import dataclass

from engine.chart import wording
from engine.records.cohorts import Counts
from store.tables import Model

ROUGH_BELOW = 100  # Patients with the outcome.
METHOD_NAMES = {
    "grace": "GRACE",
    "routing": "Evidence routing",
    "kameleon": "KAMELEON",
}


def choice_id(task: str, version: int | None) -> str:
    """With the task, so that an address does not carry one task's version over to another."""
    return f"{task}-{'live' if version is None else version}"


@dataclass(frozen=True)
class ModelNote:
    name: str
    version: int
    usual: float | None
    usual_words: str
    caution: str

    @classmethod
    def of(cls, model: Model) -> "ModelNote":
        name = f"{METHOD_NAMES[model.method]}, version {model.version}"
        if not model.sound:
            return cls(name, model.version, None, "", "")
        counts = Counts(**model.facts["counts"])
        usual, learnt_from = counts.positives / counts.cases, counts.patients_with_outcome
        rate = wording.in_hundred(usual).removeprefix("about ")
        rough = f"Rough: learnt from only {learnt_from} patients with this outcome."
        return cls(
            name,
            model.version,
            usual,
            f"Usual here: {rate} ({counts.positives:,} of {counts.cases:,} cases).",
            rough if learnt_from < ROUGH_BELOW else "",
        )
