"""The built-in roles, on records that can be checked by eye."""

import pytest

from engine.routing.counts import code_counts
from engine.routing.final_summary import Variant
from engine.routing.messages import Ask, Doubt, Fault, Question, Stance
from engine.routing.method import inputs_of
from engine.routing.retrieval import Library
from tests.routing.clinic import admit, briefings, code, loop_and_record


@pytest.fixture(scope="module")
def view(ward):
    def pressure(patient, day, value):
        ward.event("Systolic blood pressure", day, value, patient, "vital", unit="mmHg")

    patients = "treated failing high acute old overtaken noted denied troponin new known empty"
    for patient in patients.split():
        admit(ward, patient)
    for patient in ("treated", "failing"):
        ward.event("Lisinopril", 950, patient=patient, kind="medication")
    ward.event("Amlodipine", 960, patient="treated", kind="medication", end_time=970)
    code(ward, "I50.9", 900, "failing")
    pressure("high", 800, 150)
    pressure("high", 900, 146)
    pressure("acute", 998, 150)
    pressure("acute", 999, 152)
    pressure("old", -200, 135)
    pressure("overtaken", 500, 112)
    pressure("overtaken", 999, 150)
    ward.note(
        "n",
        999,
        "She has sleep apnea. No diabetes. Her mother has hypertension. Known portal hypertension.",
        "noted",
    )
    code(ward, "R10.9", 900, "denied")
    ward.note("m", 999, "She denies abdominal pain.", "denied")
    for hour, value in enumerate((0.01, 0.01, 0.8, 0.05)):
        ward.event("Troponin T", 998 + hour / 24, value, "troponin", unit="ng/mL")
    for patient in ("new", "known"):
        code(ward, "E11.9", 900, patient)
    pressure("new", 100, 110)
    for day, result in enumerate(("POS 1:160", "Possible interference", "Negligible sample")):
        ward.event("Antinuclear antibody", 900 - day, result, "old")
    ward.ingest(on=1500)
    return ward.view


@pytest.fixture(scope="module")
def hypertension(view):
    return briefings(view, "hypertension")


def claims(briefing):
    return {claim.sign: claim for claim in briefing.draft.claims}


def faults(briefing):
    return [[(c.fault, c.hard) for c in each.critiques] for each in briefing.rounds]


def test_a_critique_fetches_evidence_and_changes_the_assessment(hypertension):
    first, second = hypertension["treated"].rounds
    assert faults(hypertension["treated"]) == [[(Fault.ALREADY_THERE, True)], []]
    assert [each.question.kind for each in second.slices] == [Ask.MEDICATIONS]
    assert (first.draft.score, first.draft.already) == (1, False)
    assert (second.draft.score, second.draft.already) == (5, True)


def test_a_drug_with_another_reason_does_not_mean_the_disease(hypertension):
    assert not hypertension["failing"].draft.already
    assert claims(hypertension["failing"]).keys() == {"age", "heart", "treated", "other_use"}


def test_only_the_highest_tier_of_a_measure_counts(hypertension):
    briefing = hypertension["high"]
    assert claims(briefing).keys() == {"age", "stage_2"}
    assert [fact.value for fact in claims(briefing)["stage_2"].facts] == [146, 150]
    assert briefing.draft.already


@pytest.mark.parametrize(
    ("patient", "fault", "sign", "doubt", "score"),
    [
        ("acute", Fault.MISSING, "stage_2", Doubt.HOSPITAL, 1 + 5 / 2),
        ("old", Fault.MISSING, "stage_1", Doubt.OLD, 1 + 3 / 2),
        ("overtaken", Fault.STALE, "elevated", Doubt.OVERTAKEN, 1 - 1.5 / 2),
    ],
)
def test_a_poor_reading_counts_half(hypertension, patient, fault, sign, doubt, score):
    briefing = hypertension[patient]
    assert faults(briefing) == [[(fault, False)], []]
    assert claims(briefing)[sign].doubt is doubt
    assert (briefing.draft.score, briefing.draft.already) == (score, False)


def test_notes_give_the_patients_own_findings_and_the_familys(hypertension):
    found = claims(hypertension["noted"])
    assert found.keys() == {"age", "sleep_apnea", "family"}
    assert found["sleep_apnea"].facts[0].span == (0, 20)
    assert found["family"].facts[0].stance is Stance.RELATIVE


def test_a_later_denial_weakens_a_code(view):
    briefing = briefings(view, "pancreatic_cancer")["denied"]
    assert faults(briefing) == [[(Fault.NEGATED_OR_FAMILY, False)], []]
    assert claims(briefing)["abdominal_pain"].doubt is Doubt.DENIED


def test_a_code_at_the_first_contact_is_not_new(view):
    found = briefings(view, "pancreatic_cancer")
    assert claims(found["new"]).keys() == {"age", "new_diabetes"}
    assert claims(found["known"]).keys() == {"age", "diabetes"}


def test_repeats_collapse_and_differing_values_do_not(view):
    briefing = briefings(view, "acute_mi")["troponin"]
    assert [fact.value for fact in briefing.topics["MEASURE/troponin_t"]] == [0.05, 0.8, 0.01]
    assert claims(briefing)["troponin"].value == 0.8


def test_nothing_recorded_is_said_and_nothing_is_asked_twice(hypertension):
    (only,) = hypertension["empty"].rounds
    assert {each.question.topic for each in only.slices if each.recorded} == {"age"}
    for briefing in hypertension.values():
        asked = [each.question for done in briefing.rounds for each in done.slices]
        assert len(asked) == len(set(asked))


def test_a_period_and_a_search_reach_beyond_the_guidance(view):
    loop, record = loop_and_record(view, "celiac")
    dossiers = Library(record, loop.guidance, loop.site.terminology).dossiers
    dossier = dict(zip(record.cases["patient_id"], dossiers, strict=True))
    period = dossier["high"].answer(Question(Ask.PERIOD, "", 250, until_days=150))
    assert [fact.value for fact in period.facts] == [150]
    assert dossier["failing"].answer(Question(Ask.DIAGNOSES, "heart fail")).recorded == 1
    family = dossier["noted"].answer(Question(Ask.FAMILY, "hypertension"))
    assert [fact.quote for fact in family.facts] == ["Her mother has hypertension."]
    assert [f.code for f in dossier["failing"].summary.problems] == ["ICD10CM/I509"]


def test_a_fact_at_the_start_of_100_000_events_is_found(hospital):
    admit(hospital)
    code(hospital, "K86.1", 0)
    for number in range(100_000):
        hospital.event("Heart rate", 1 + number / 101, 60 + number % 40, kind="vital")
    hospital.ingest(on=1500)
    (fact,) = claims(briefings(hospital.view, "pancreatic_cancer")["p"])["pancreas"].facts
    assert (fact.code, fact.days_ago) == ("ICD10CM/K861", 1000)


def test_a_result_is_positive_or_negative_by_a_whole_word(view):
    stances = [fact.stance for fact in briefings(view, "lupus")["old"].topics["ana"]]
    assert stances == [Stance.AFFIRMED, Stance.UNCERTAIN, Stance.UNCERTAIN]


def test_the_removal_test_takes_a_patients_sex_out_of_the_counts_too(view):
    loop, record = loop_and_record(view, "lupus")
    done = loop.run(record)
    case = record.cases["patient_id"].to_list().index("empty")
    claims = [claim for claim in done[case].draft.claims if claim.facts[0].code == "SEX"]
    counts = inputs_of(loop, record, done, [Variant(case, claims[0])]).counts
    assert counts.count_nonzero() == code_counts(record)[[case]].count_nonzero() - 1
