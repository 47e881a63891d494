"""The codes that Chartproof itself gives meaning to, and how all codes are spelt."""

from enum import StrEnum

import polars as pl

SEX, RACE, ETHNICITY, AGE = "SEX", "RACE", "ETHNICITY", "AGE"
SITE = "FACILITY"  # The hospital or campus. Like race, it makes groups and is no input.
BIRTH, DEATH = "MEDS_BIRTH", "MEDS_DEATH"
OWN_SYSTEMS = ("NAME/", "DRUG/", "NOTE/", "MEASURE/")  # Made from names, not by the source.
DIED = "died"  # The disposition of a stay that ended in death.
ICD9_DIAGNOSIS, ICD10_DIAGNOSIS = "ICD9CM", "ICD10CM"
ICD9_PROCEDURE, ICD10_PROCEDURE = "ICD9Proc", "ICD10PCS"


class Setting(StrEnum):
    """The code of an encounter's arrival and departure."""

    INPATIENT = "inpatient"
    INTENSIVE_CARE = "intensive_care"
    EMERGENCY = "emergency"
    OUTPATIENT = "outpatient"


NAMES: dict[str, str] = {
    SEX: "Sex",
    RACE: "Race",
    ETHNICITY: "Ethnicity",
    SITE: "Site",
    AGE: "Age",
    BIRTH: "Birth",
    DEATH: "Death",
    Setting.INPATIENT: "Hospital stay",
    Setting.INTENSIVE_CARE: "Intensive care",
    Setting.EMERGENCY: "Emergency visit",
    Setting.OUTPATIENT: "Outpatient visit",
}


def coded(system: str | pl.Expr, code: pl.Expr) -> pl.Expr:
    """`SYSTEM/code`, with ICD codes in one spelling: upper case, no dot, leading zeros back.

    >>> frame = pl.DataFrame({"code": ["38.9", "8", "v58.61", "4280"]})
    >>> frame.select(coded("ICD9CM", pl.col("code"))).to_series().to_list()
    ['ICD9CM/0389', 'ICD9CM/008', 'ICD9CM/V5861', 'ICD9CM/4280']
    """
    system = pl.lit(system) if isinstance(system, str) else system
    padded = (
        pl.when(system == ICD9_DIAGNOSIS)
        .then(code.str.replace(r"^(\d)(\.|$)", "00$1").str.replace(r"^(\d\d)(\.|$)", "0$1"))
        .otherwise(code.str.replace(r"^(\d)\.", "0$1"))
    )
    undotted = padded.str.replace(".", "", literal=True).str.to_uppercase()
    spelt = pl.when(system.str.starts_with("ICD")).then(undotted).otherwise(code)
    return pl.concat_str(system, pl.lit("/"), spelt)


def spelt(code: pl.Expr) -> pl.Expr:
    """A code that comes with its system, as `SYSTEM/code`, in the spelling that is stored."""
    parts = code.str.splitn("/", 2)
    system, rest = parts.struct[0], parts.struct[1]
    return (
        pl.when(system.is_in(["NAME", "DRUG"]))
        .then(pl.concat_str(system, named(rest, "")))
        .otherwise(pl.coalesce(coded(system, rest), code))
        .alias(code.meta.output_name())
    )


def named(name: pl.Expr, system: str = "NAME") -> pl.Expr:
    """The code of something that the source names but does not code."""
    return pl.lit(f"{system}/") + name.str.to_lowercase().str.replace_all(r"\s+", " ")


def sex(text: pl.Expr) -> pl.Expr:
    lower = text.str.to_lowercase()
    return lower.replace({"f": "female", "woman": "female", "m": "male", "man": "male"})


def disposition(text: pl.Expr) -> pl.Expr:
    lower = text.str.to_lowercase()
    is_death = lower.str.contains(r"\b(died|dead|death|deceased|expired)\b|^exp$")
    return pl.when(is_death).then(pl.lit(DIED)).otherwise(lower)
