"""Names that codes have gained since all notes were last read, and whose notes have them."""

import json
import re
from collections.abc import Collection

import polars as pl

from store.shards import Kind
from store.view import View

NOTES_SEEN = "notes_seen"  # In the seal of a run that left no patient's notes unread.


def new_names(view: View) -> list[str]:
    found = view.frame(
        f"""SELECT DISTINCT name FROM ledger CROSS JOIN code USING (batch_id)
        WHERE name IS NOT NULL AND seq <= :seq AND seq > (
            SELECT coalesce(max(payload ->> '$.summary.{NOTES_SEEN}'), 0) FROM ledger
            WHERE kind = 'run' AND seq <= :seq)""",
        {"name": pl.String},
    )
    return found["name"].to_list()


def subjects_whose_notes_have(view: View, phrases: Collection[str]) -> set[int]:
    """In any of the words' English forms."""
    quoted = [f'"{" ".join(words)}"' for each in phrases if (words := re.findall(r"\w+", each))]
    digests = view.frame(
        """SELECT DISTINCT sha256 FROM json_each(:phrases) phrase
        CROSS JOIN note_fts ON note_fts MATCH phrase.value
        CROSS JOIN note ON note.id = note_fts.rowid""",
        {"text_value": pl.String},
        phrases=json.dumps(quoted),
    )
    if digests.is_empty():
        return set()
    notes = view.distinct(["subject_id", "text_value"], [Kind.NOTE])
    return set(notes.join(digests, "text_value")["subject_id"])
