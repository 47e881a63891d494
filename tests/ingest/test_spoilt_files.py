import random
from datetime import date, datetime

import polars as pl
import pytest

from engine.ingest.cells import Cells
from store.errors import BadInput
from store.verify import verify
from tests.ingest.conftest import Site
from tests.ingest.samples import EXTRACTS, MEDS, TABLES, as_bytes, packed, spoilt

ROUNDS = 3


@pytest.mark.parametrize("name", EXTRACTS)
def test_a_spoilt_file_is_counted_row_by_row_or_changes_nothing(tmp_path, name):
    site, files, chance = Site(tmp_path), EXTRACTS[name], random.Random(name)
    assert site.extract({file: as_bytes(content) for file, content in files.items()})["accepted"]
    for victim in chance.choices(list(files), k=ROUNDS):
        before = site.state()
        try:
            site.extract({victim: spoilt(files[victim], chance)})  # This checks the counts.
        except BadInput:
            assert site.state() == before
    assert verify(site.workspace).problems == []


@pytest.mark.parametrize(
    "never",
    [
        pl.lit(date(9999, 12, 31)),
        pl.lit(datetime.max).dt.replace_time_zone("UTC"),
        pl.lit(2**62).cast(pl.Datetime("ms")),
    ],
)
def test_a_typed_time_out_of_range_is_set_aside_as_in_a_csv(site, never):
    labs = MEDS.filter(pl.col("numeric_value").is_not_null())
    far = labs.with_columns(time=never)
    report = site.extract({"0.parquet": pl.concat([labs.cast(far.schema), far])})
    assert [(r["reason"], r["rows"]) for r in report["reasons"]] == [
        ("time is not a date or time", 1)
    ]
    assert site.event()["time"].date() == date(2020, 1, 3)


def test_text_that_parquet_stores_as_bytes_is_text(site):
    site.extract({"0.parquet": MEDS.cast({"code": pl.Binary})})
    assert site.event(kind="lab")["value"] == 1.1


def test_a_zip_that_lost_its_start_is_corrupt(site):
    whole = packed(TABLES, "zip")
    with pytest.raises(BadInput, match="cut short or corrupt"):
        site.extract({"a.zip": whole[:40] + whole[80:]})


def test_one_long_cell_in_an_empty_column_takes_its_own_room_only():
    frame = pl.DataFrame({"unit": [None] * 999 + ["z" * 10_000]})
    lower = frame.select(Cells(frame, None, None).term("unit").str.to_lowercase())
    assert lower.to_arrow(compat_level=pl.CompatLevel.newest()).get_total_buffer_size() < 100_000
