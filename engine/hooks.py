"""What a method may add to the spine. Each hook is a function in an optional module of its package.

`ingredients.py`, which pages import, and which so may import no model library:
    `ingredients(task, site) -> Iterable[object]`
        The settings and data files (as `Path`) that its results rest on.
`abstaining.py`:
    `abstainer(task, site, reason) -> Assessor`
        What stands in for a model that cannot be used.
`checking.py`, for the checks on a new model:
    `inputs(record, task, site) -> pl.DataFrame`
        `case`, `feature` and `value` for all that the method reads, with the words of notes.
    `quickest(task) -> dict[str, JsonValue]`
        Options under which a refit runs the same code with the least effort.
`chatting.py`, for the forecast of a run in which it asks a chat model:
    `calls(record, task, site, fits) -> Iterable[Calls]`
        For these cases. `fits` is how often each is learnt from; at 0 they are only assessed.
    `most_cases(task) -> int`
        That it learns from.
`judging.py`:
    `baselines(task, site) -> dict[str, Callable[[Iterable[Examples], Advance], Assessor]]`
        By name. The model's lead is measured over the first.
    `fit_whole(examples, task, site) -> dict[str, Assessor]`
        Models that learnt from all of these cases. With it, `evaluate` also splits by time.
    `ablations(model, task, site) -> dict[str, Callable[[AsOf], Sequence[float]]]`
        Scores that rank the cases, for `evaluate --ablations`.
    `retrainings(task, site)`
        Like `baselines`: the method fitted anew without a part, for `evaluate --ablations`.
    `remarks(model) -> list[str]`
        Sentences for the report.
    `extra_figures(model, cases) -> dict[str, float]`
        `cases` has a cohort's columns, with the model's `probability` and `flagged`.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any


@cache
def hook(method: str, module: str, function: str) -> Callable[..., Any] | None:
    name = f"engine.{method}.{module}"
    return getattr(import_module(name), function, None) if find_spec(name) else None
