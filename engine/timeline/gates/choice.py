"""The gate that the settings ask for."""

from pathlib import Path

from engine.progress import Progress, silent
from engine.settings import Settings
from engine.timeline.gates.bounded import Bounded
from engine.timeline.gates.verdict import Gate
from store.cache import Cache


def open_gate(
    settings: Settings,
    cache: Cache | None = None,
    adapted_folder: Path | None = None,
    progress: Progress = silent,
) -> Gate:
    """The chat gate, else the gate saved in `adapted_folder`, else the default gate."""
    # Each kind imports its own libraries, which take seconds to load.
    if settings.temporal_gate == "chat":
        from engine.llm.client import ChatClient
        from engine.timeline.gates.chat_gate import ChatGate

        return ChatGate(ChatClient(settings, cache))

    from engine.timeline.gates.default_gate import default_gate
    from engine.timeline.gates.encoder_gate import EncoderGate

    if adapted_folder:
        return EncoderGate.load(adapted_folder, settings)
    return default_gate(settings, progress)


def with_variants(gate: Gate, seed: int) -> list[Gate]:
    """The gate, then the paper's variants of it that are there for comparison."""
    from engine.timeline.gates.chat_gate import ChatGate

    if isinstance(gate, Bounded):
        return [gate, *with_variants(gate.gate, seed)[1:]]
    if isinstance(gate, ChatGate):
        return [gate, gate.ungated()]

    from engine.timeline.gates.encoder_gate import EncoderGate
    from engine.timeline.gates.mask_gate import paper_variants

    return [gate, *paper_variants(gate, seed)] if isinstance(gate, EncoderGate) else [gate]
