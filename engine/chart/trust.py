"""What the Models page reads."""

from engine.chart.worklist import questions
from engine.records.tasks import TEMPORAL
from store.view import View


def titles(view: View) -> dict[str, str]:
    """Of everything that has a model, by task."""
    tasks = {name: task.title for name, task in questions(view).items()}
    return tasks | {TEMPORAL: "Order of events in notes"}
