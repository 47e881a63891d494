"""What the checks on a new model need to know of this method."""

import polars as pl

from engine.evaluation.suspects import WORDS
from engine.records.as_of import AsOf
from engine.records.features import features
from engine.records.tasks import Task
from engine.routing.guidance import Guidance
from engine.routing.mentions import mentions, word_pattern
from engine.routing.messages import Stance
from engine.site import Site


def inputs(record: AsOf, task: Task, site: Site) -> pl.DataFrame:
    """Its readout counts every code. Of notes it reads only the words that the guidance names."""
    coded = features(record)
    counted = record.events.group_by("case", feature="recorded|days|" + pl.col("concept")).agg(
        value=pl.col("time").dt.date().n_unique().cast(pl.Float32)
    )
    signs = Guidance.of(task, site.terminology.measurements).signs.values()
    patterns = {s.words[0]: word_pattern(s.words, s.not_words) for s in signs if s.words}
    said = {
        (case, f"{WORDS}|said|{words}", 1.0)
        for case, text in record.notes.select("case", "text").iter_rows()
        for words, pattern in patterns.items()
        if any(each.stance is Stance.AFFIRMED for each in mentions(text, pattern))
    }
    return pl.concat([coded, counted, pl.DataFrame(list(said), coded.schema, orient="row")])
