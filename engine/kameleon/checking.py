"""What the checks on a new model need to know of this method."""

import polars as pl
from pydantic import JsonValue

from engine.kameleon.context import Contexts
from engine.kameleon.options import Options
from engine.kameleon.terms import NOTE
from engine.records.as_of import AsOf
from engine.records.tasks import Task
from engine.site import Site


def inputs(record: AsOf, task: Task, site: Site) -> pl.DataFrame:
    contexts = Contexts(record, site, task.options_as(Options))
    said = contexts.terms.filter(pl.col("feature").str.starts_with(f"{NOTE}|"))
    return pl.concat([contexts.values, said])


def quickest(task: Task) -> dict[str, JsonValue]:
    return {"lora": task.options_as(Options).lora.model_dump() | {"steps": 2}}
