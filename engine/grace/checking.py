"""What the checks on a new model need to know of this method."""

from itertools import pairwise

import polars as pl
from pydantic import JsonValue

from engine.evaluation.suspects import WORDS
from engine.grace.nodes import RECORD_FEATURES
from engine.grace.options import Options
from engine.grace.preparing import prepare
from engine.grace.visits import before_decision, notes_by_case
from engine.records.as_of import AsOf
from engine.records.features import features
from engine.records.tasks import Task
from engine.site import Site


def inputs(record: AsOf, task: Task, site: Site) -> pl.DataFrame:
    """The record and the words that are left once the decision is cut out."""
    record = before_decision(record)
    coded = features(record).filter(pl.col("feature").str.contains(RECORD_FEATURES))
    said = {
        (case, f"{WORDS}|said|{words}", 1.0)
        for case, prepared in enumerate(prepare(notes_by_case(record), site.masker))
        for sentence in prepared.sentences
        for words in (*sentence.words, *map(" ".join, pairwise(sentence.words)))
    }
    return pl.concat([coded, pl.DataFrame(list(said), coded.schema, orient="row")])


def quickest(task: Task) -> dict[str, JsonValue]:
    epochs = min(task.options_as(Options).gracetron_epochs, 1)
    return {
        "trials": 1,
        "steps": 2,
        "widest": 8,
        "population": 2,
        "generations": 1,
        "gracetron_epochs": epochs,
    }
