from datetime import timedelta

from store.shards import EPOCH
from store.tables import Family

RECORD = """Time,Parameter,Value
00:00,RecordID,0101
00:00,Age,54
00:00,Gender,0
00:00,Height,-1
00:00,ICUType,3
12:30,HR,73
13:00,,1.9
soon,HR,70
48:00,Temp,38.5
"""
OUTCOMES = "RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death\n0101,6,1,777,888,1\n"


def test_a_record_is_a_case_at_hour_48_that_sees_all_of_it(site):
    report = site.extract(
        {"a.txt": RECORD, "b.txt": "Time;Parameter;Value\r\n00:00;RecordID;2\r\n"}
    )
    assert (report["patients"], report["read"], report["quarantined"]) == (2, 10, 3)
    assert site.view.quarantine()["row"].to_list() == [5, 8, 9]
    cases = site.cases("mortality").sort("case_id")
    moment = EPOCH + timedelta(hours=48)
    assert cases.select("case_id", "prediction_time", "label").rows() == [
        ("0101", moment, None),
        ("2", moment, None),
    ]
    seen = site.seen_by(cases.head(1))
    assert seen.drop_nulls("value").select("concept", "time", "value").rows() == [
        ("AGE", EPOCH, 54),
        ("MEASURE/heart_rate", EPOCH + timedelta(hours=12.5), 73),
        ("MEASURE/temperature", moment, 38.5),
    ]
    assert site.event(code="SEX")["text_value"] == "female"


def test_outcomes_may_come_later_and_give_only_the_label(site):
    site.extract({"a.txt": RECORD})
    before = site.events()
    site.extract({"Outcomes.txt": OUTCOMES})
    assert site.cases("mortality")["label"].to_list() == [True]
    assert site.events().equals(before)
    outcomes = site.view.versions(Family.OUTCOMES, site.subjects)
    assert outcomes["numeric_value"].drop_nulls().to_list() == [1]


def test_an_outcome_without_its_record_is_no_case(site):
    site.extract({"a.txt": RECORD, "Outcomes.txt": f"{OUTCOMES}9,1,1,1,1,0\n"})
    assert site.cases("mortality")["case_id"].to_list() == ["0101"]
    assert site.view.patients()["patient_id"].to_list() == ["0101"]
    site.extract({"b.txt": RECORD.replace("0101", "9")})
    assert site.cases("mortality").filter(case_id="9")["label"].to_list() == [False]


def test_a_second_ingest_adds_nothing(site):
    repeated = {"a.txt": f"{RECORD}12:30,HR,73\n"}
    assert site.extract(repeated)["accepted"] == site.extract(repeated)["duplicate"] == 7
