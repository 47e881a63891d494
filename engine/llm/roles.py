"""Which tasks ask a chat model. It loads no client."""

from engine.records.tasks import Task
from engine.settings import Settings


def asks_chat(task: Task, settings: Settings, has_model: bool = True) -> bool:
    """Only routing asks where there was too little to fit a model on."""
    if task.method == "routing":
        return settings.routing_roles == "chat"
    return has_model and "chat" in task.options.values()
