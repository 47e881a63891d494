"""Which stored codes belong to a list of codes that a task or its guidance gives."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Annotated

import polars as pl
from pydantic import AfterValidator

ALONE = "="  # Before a code: not the codes below it.


def _spelt(code: str) -> str:
    if not re.fullmatch(r"[^/]+/\S+", code):
        raise ValueError(f"write {code} with its system, as in ICD10CM/N18 or SNOMED/709044004")
    return code.replace(".", "") if code.removeprefix(ALONE).startswith("ICD") else code


Code = Annotated[str, AfterValidator(_spelt)]


@lru_cache(maxsize=1024)
def code_pattern(codes: tuple[str, ...]) -> re.Pattern[str]:
    """Finds a member in a code's `kinship`. An ICD code covers those that it begins.

    >>> members = code_pattern(("ICD10CM/I21", "SNOMED/570"))
    >>> [bool(members.search(code)) for code in ("ICD10CM/I214", "SNOMED/5705", "X/1 SNOMED/570")]
    [True, False, True]
    """
    alone = [re.escape(code[1:]) for code in codes if code.startswith(ALONE)]
    broad = [
        re.escape(code) + (r"\S*" if code.startswith("ICD") else "")
        for code in codes
        if not code.startswith(ALONE)
    ]
    places = {r"^(?:.* )?": alone, r"(?:^|\s)": broad}
    each = [rf"{before}(?:{'|'.join(its)})(?:\s|$)" for before, its in places.items() if its]
    return re.compile("|".join(each) or r"[^\s\S]")


def kinship(described: pl.DataFrame) -> dict[str, str]:
    """Each code with its standard equivalent, and on a second line its ancestors."""
    own = pl.concat_str("code", "standard", separator=" ", ignore_nulls=True)
    kin = pl.concat_str(own, "ancestors", separator="\n", ignore_nulls=True)
    return dict(described.select("code", kin.alias("kin")).iter_rows())


def members(codes: tuple[str, ...], described: pl.DataFrame) -> Collection[str]:
    """Those of the workspace's codes that are in the list, or map to or descend from one in it."""
    pattern = code_pattern(codes)
    return [code for code, kin in kinship(described).items() if pattern.search(kin)]
