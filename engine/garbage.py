"""How often Python looks for reference cycles."""

import gc

OBJECTS_BETWEEN_COLLECTIONS = 50_000


def collect_seldom() -> None:
    """Imports and rows make many small objects, and a full collection walks the libraries' too."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
