from datetime import datetime

import meds
import polars as pl
import pyarrow as pa

from engine.records.code_sets import members


def valid(schema, **columns):
    """As the standard's own validator accepts it."""
    return pl.from_arrow(schema.align(pa.table(columns)))


def test_parents_need_no_description_and_a_broader_one_renames_nothing(site):
    codes = ["ICD10CM/E11.9", "LAB//creat"]
    times = [datetime(2020, 1, 1, 8)] * 2
    parents = [["ICD10CM/E11", "SNOMED/44054006"], ["LOINC/2160-0"]]
    data = valid(
        meds.DataSchema, subject_id=[1, 1], time=times, code=codes, numeric_value=[None, 0.9]
    )
    described = valid(meds.CodeMetadataSchema, code=codes, parent_codes=parents)
    site.extract({"data/0.parquet": data, "metadata/codes.parquet": described})
    assert site.events().select("name", "value").rows() == [
        ("Type 2 diabetes mellitus without complications", None),
        ("Creatinine", 0.9),
    ]
    assert members(("SNOMED/44054006",), site.view.codes()) == ["ICD10CM/E119"]
