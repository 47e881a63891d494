import io
from datetime import datetime

import polars as pl
import pytest

from store.tables import Family

PERSON = "-9223372036854775807"
DISCHARGE = datetime(2020, 1, 6, 15)
VISITS = f"""visit_occurrence_id,person_id,visit_concept_id,visit_start_date,visit_start_datetime,\
visit_end_date,visit_end_datetime,discharged_to_concept_id
1,{PERSON},9201,2020-01-01,2020-01-01 08:00:00,2020-01-06,2020-01-06 15:00:00,0
2,{PERSON},262,2020-01-20,,2020-01-25,,4216643
"""
CONDITIONS = f"""condition_occurrence_id,person_id,condition_concept_id,condition_start_date,\
visit_occurrence_id,condition_source_value,condition_source_concept_id
1,{PERSON},319835,2020-01-01,1,428.0,0
2,{PERSON},0,2020-01-01,1,E11.9,0
3,{PERSON},0,2020-01-01,,Frailty,0
"""
CONCEPTS = """concept_id\tconcept_name\tvocabulary_id\tconcept_code
319835\tCongestive heart failure\tSNOMED\t42343007
316139\tHeart failure\tSNOMED\t84114007
"""
ERA = "condition_era_id,person_id,condition_concept_id,condition_era_start_date,\
condition_era_end_date,condition_occurrence_count\n"
EXTRACT = {
    "person.csv": f"person_id,gender_concept_id,year_of_birth,month_of_birth\n{PERSON},8532,1940,",
    "visit_occurrence.csv": VISITS,
    "condition_occurrence.csv": CONDITIONS,
    "condition_era.csv": f"{ERA}1,{PERSON},319835,2020-01-01,2020-01-25,2",
    "death.csv": f"person_id,death_date,death_datetime\n{PERSON},2020-01-25,",
}


def test_stays_deaths_and_ids(site):
    site.extract(EXTRACT, follow_up="complete")
    assert site.cases("readmission").select(
        "patient_id", "case_id", "label", "left_out"
    ).rows() == [
        (PERSON, "1", True, None),
        (PERSON, "2", None, "Died in the stay"),
    ]
    assert site.event(code="SEX")["text_value"] == "female"
    assert site.event(kind="birth")["precision"] == "year"
    assert site.event(kind="death")["available_at"] == datetime(2020, 1, 25, 23, 59, 59, 999999)


def test_parquet_gives_the_same_events_as_csv(site):
    read = site.extract(EXTRACT)["read"]
    typed = {
        name.replace("csv", "parquet"): pl.read_csv(io.StringIO(text), try_parse_dates=True)
        for name, text in EXTRACT.items()
    }
    assert site.extract(typed)["duplicate"] == read


def test_conditions_and_eras_wait_for_the_end_of_the_stay(site):
    site.extract(EXTRACT)
    assert site.events(kind="diagnosis")["available_at"].to_list() == [DISCHARGE] * 4
    assert "diagnosis" not in site.seen_at(datetime(2020, 1, 3, 8))["kind"]


def test_an_era_that_grows_is_the_same_event(site):
    site.extract({"era.csv": f"{ERA}1,5,319835,2020-01-01,2020-01-25,2"})
    report = site.extract({"era.csv": f"{ERA}88,5,319835,2020-01-01,2020-09-01,9"})
    era = site.event()
    assert (report["duplicate"], era["end_time"], era["numeric_value"]) == (1, None, None)


def test_source_values_name_and_group_codes_without_a_vocabulary(site):
    site.extract({"c.csv": CONDITIONS})
    assert site.events().select("code", "name", "concept").sort("code").rows() == [
        ("ICD10CM/E119", "Type 2 diabetes mellitus without complications", "CCS/49"),
        ("NAME/frailty", "Frailty", "NAME/frailty"),
        ("OMOP/319835", "Congestive heart failure, unspecified", "CCS/108"),
    ]


@pytest.mark.parametrize(
    "hierarchy",
    [
        "ancestor_concept_id,descendant_concept_id\n319835,319835\n316139,319835\n7,319835\n7,8",
        "concept_id_1,concept_id_2,relationship_id,invalid_reason\n"
        "319835,316139,Is a,\n316139,7,Is a,\n7,316139,Subsumes,\n319835,9,Is a,D",
    ],
)
def test_the_vocabulary_gives_names_standard_codes_and_ancestors(site, hierarchy):
    report = site.extract({"c.csv": CONDITIONS, "CONCEPT.csv": CONCEPTS, "h.csv": hierarchy})
    assert report["read"] == 3
    assert site.view.codes(["OMOP/319835"]).row(0, named=True) == {
        "code": "OMOP/319835",
        "name": "Congestive heart failure",
        "standard": "SNOMED/42343007",
        "category": "CCS/108",
        "ancestors": "OMOP/316139 SNOMED/84114007 OMOP/7",
    }


def test_measurements_keep_bounds_and_units(site):
    rows = """measurement_id,person_id,measurement_concept_id,measurement_datetime,value_as_number,\
operator_concept_id,unit_concept_id,unit_source_value,value_as_concept_id
1,5,3016723,2020-01-01 09:00:00,88.4,0,0,umol/L,
2,5,3016723,2020-01-01 10:00:00,0.2,4171756,8840,,
3,5,999,2020-01-01 11:00:00,,,,,9191
4,5,3016723,,1,,,,
"""
    assert site.extract({"m.csv": rows})["quarantined"] == 1
    assert site.events().select("name", pl.col("value").round(2), "text_value").rows() == [
        ("Creatinine", 1.0, None),
        ("Creatinine", 0.2, "<0.2"),
        ("Unnamed code OMOP 999", None, "Positive"),
    ]


def test_billed_observations_and_discharge_notes_wait_too(site):
    observations = f"""observation_id,person_id,observation_concept_id,observation_datetime,\
observation_type_concept_id,visit_occurrence_id,observation_source_value
1,{PERSON},11,2020-01-01 08:00:00,32817,1,Z51.5
2,{PERSON},12,2020-01-01 08:00:00,32821,1,
3,{PERSON},13,2020-01-01 08:00:00,32817,1,Married
"""
    notes = f"""note_id,person_id,note_date,note_title,note_text,visit_occurrence_id
1,{PERSON},2020-01-01,Discharge summary,Went home.,1
2,{PERSON},2020-01-01,Nursing,Slept well.,1
"""
    site.extract({"v.csv": VISITS, "o.csv": observations, "n.csv": notes})
    assert set(site.seen_at(datetime(2020, 1, 3))["code"]) == {
        "inpatient",
        "OMOP/13",
        "NOTE/nursing",
    }
    assert site.seen_at(DISCHARGE).height == 7


def test_an_observation_period_is_an_outcome_that_ends_follow_up(site):
    period = "person_id,observation_period_start_date,observation_period_end_date\n"
    later = f"{VISITS}3,6,9202,2021-01-01,,2021-01-01,,0"
    site.extract({"v.csv": later, "p.csv": f"{period}{PERSON},2019-01-01,2020-01-25"})
    stored = site.view.versions(Family.OUTCOMES, site.subjects)
    assert stored.select("kind", pl.col("end_time").dt.day()).rows() == [("observed", 25)]
    assert site.cases("readmission")["censored"][0] == "Under 30 days of follow-up"


def test_a_visit_that_is_still_going_on_has_no_discharge(site):
    header = "visit_occurrence_id,person_id,visit_concept_id,visit_start_date,visit_end_date"
    visits = f"{header},visit_type_concept_id\n1,{PERSON},581382,2020-01-01,2020-01-06,"
    site.extract({"v.csv": f"{visits}32220", "c.csv": CONDITIONS})
    assert site.cases("readmission")["left_out"].to_list() == ["Not yet discharged"]
    assert "diagnosis" not in site.seen_at(datetime(2020, 1, 8))["kind"]
    site.extract({"v.csv": f"{visits}32817"})
    assert site.cases("readmission")["left_out"].to_list() == [None]


def test_a_note_typed_as_a_discharge_summary_waits_for_the_discharge(site):
    header = "note_id,person_id,note_date,note_type_concept_id,visit_occurrence_id,note_text"
    site.extract({"v.csv": VISITS, "n.csv": f"{header}\n1,{PERSON},2020-01-01,32824,1,Went home."})
    assert site.event(kind="note")["available_at"] == DISCHARGE
