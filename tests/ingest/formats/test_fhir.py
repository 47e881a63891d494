import base64
import gzip
import json
from datetime import datetime

import pytest

from engine.ingest.formats.fhir import batches, documents
from store.errors import BadInput

LOINC, ICD10 = "http://loinc.org", "http://hl7.org/fhir/sid/icd-10-cm"
PATIENT = {
    "resourceType": "Patient",
    "id": "007",
    "identifier": [{"system": "http://example.org/mrn", "value": "M1"}],
    "gender": "female",
    "birthDate": "1950",
}


def concept(system, code, display=None):
    return {"coding": [{"system": system, "code": code, "display": display}]}


def resource(kind, own_id, **elements):
    return {"resourceType": kind, "id": own_id, "subject": {"reference": "Patient/007"}} | elements


def stay(own_id="e1", start="2021-03-12T08:00:00-05:00", end="2021-03-16T09:00:00-04:00", **more):
    elements = {"status": "finished", "class": {"code": "IMP"}}
    return resource("Encounter", own_id, period={"start": start, "end": end}, **elements | more)


def creatinine(value=1.1, own_id="o1", **more):
    elements = {
        "code": concept(LOINC, "2160-0"),
        "effectiveDateTime": "2021-03-12T10:00:00-05:00",
        "valueQuantity": {"value": value, "unit": "mg/dL"},
    }
    return resource("Observation", own_id, **elements | more)


def heart_failure(**more):
    return resource("Condition", "c1", code=concept(ICD10, "I50.9"), **more)


def attachment(text, content_type="text/plain", encoding="utf-8"):
    return {"contentType": content_type, "data": base64.b64encode(text.encode(encoding)).decode()}


def lines(*resources):
    return {"export.ndjson": "\n".join(map(json.dumps, resources))}


def bundle(*entries):
    listed = [{"fullUrl": url, "resource": item} for url, item in entries]
    return json.dumps({"resourceType": "Bundle", "entry": listed}, indent=1)


def test_times_keep_the_wall_clock_across_daylight_saving(site):
    site.extract(lines(PATIENT, stay()))
    assert site.events(code="inpatient")["time"].to_list() == [
        datetime(2021, 3, 12, 8),
        datetime(2021, 3, 16, 9),
    ]
    birth = site.event(kind="birth")
    assert (birth["patient_id"], birth["time"].year, birth["precision"]) == ("007", 1950, "year")


def test_a_merged_patient_is_counted_and_what_comes_again_moves(site):
    link = {"type": "replaced-by", "other": {"reference": "Patient/008"}}
    report = site.extract(lines(PATIENT | {"link": [link]}, PATIENT | {"id": "008"}, creatinine()))
    assert ["(Patient.link): 1." in each for each in report["warnings"]] == [True]
    site.extract(lines(creatinine(subject={"reference": "Patient/008"})))
    assert site.event(kind="lab")["patient_id"] == "008"


def test_every_form_of_reference_finds_the_patient(site):
    references = [
        {"reference": "https://example.org/fhir/Patient/007"},
        {"reference": "Patient/007/_history/3"},
        {"reference": "Patient?identifier=http://example.org/mrn%7CM1"},
        {"reference": "urn:uuid:aaaa"},
        {"identifier": {"system": "http://example.org/mrn", "value": "M1"}},
        {"reference": "Group/007"},
        {"reference": "Patient?identifier=http://example.org/mrn|M2"},
    ]
    results = [creatinine(own_id=f"o{n}", subject=each) for n, each in enumerate(references)]
    report = site.extract(lines(*results) | {"z.json": bundle(("urn:uuid:aaaa", PATIENT))})
    assert site.events(kind="lab")["patient_id"].to_list() == ["007"] * 5
    assert [(r["reason"], r["rows"]) for r in report["reasons"]] == [
        ("names no patient that can be found", 2)
    ]


def test_a_transaction_names_resources_by_their_full_url(site):
    unnamed = {key: value for key, value in PATIENT.items() if key != "id"}
    result = creatinine(subject={"reference": "urn:uuid:aaaa"})
    site.extract({"b.json": bundle(("urn:uuid:aaaa", unnamed), ("urn:uuid:bbbb", result))})
    assert set(site.events()["patient_id"]) == {"aaaa"}


@pytest.mark.parametrize(
    ("condition", "encounter"),
    [
        (heart_failure(encounter={"reference": "Encounter/e1"}), stay()),
        (heart_failure(encounter={"reference": "Encounter/e1"}, recordedDate="2021-03-12"), stay()),
        (heart_failure(), stay(diagnosis=[{"condition": {"reference": "Condition/c1"}}])),
        (heart_failure(onsetDateTime="2021-03-12"), stay()),
    ],
)
def test_a_stays_diagnosis_waits_for_the_discharge(site, condition, encounter):
    site.extract(lines(condition, encounter))
    diagnosis = site.event(code="ICD10CM/I509")
    assert diagnosis["available_at"] == datetime(2021, 3, 16, 9)
    assert diagnosis["name"] == "Heart failure, unspecified"


def test_a_listed_problem_is_known_when_it_was_recorded(site):
    listed = heart_failure(
        category=[concept(None, "problem-list-item")],
        encounter={"reference": "Encounter/e1"},
        onsetDateTime="2015",
        recordedDate="2021-03-12T12:00:00-05:00",
    )
    site.extract(lines(listed, stay()))
    problem = site.event(kind="diagnosis")
    assert (problem["time"].year, problem["available_at"]) == (2015, datetime(2021, 3, 12, 12))


def test_last_updated_dates_an_amendment_and_not_a_first_version(site):
    site.extract(lines(creatinine(1.1, meta={"lastUpdated": "2021-04-01T00:00:00Z"})))
    site.extract(lines(creatinine(2.2, meta={"lastUpdated": "2021-05-01T17:00:00Z"})))
    moments = [datetime(2021, 3, 12, 10), datetime(2021, 5, 1, 11, 59), datetime(2021, 5, 1, 12)]
    assert [site.seen_at(moment)["value"].item() for moment in moments] == [1.1, 1.1, 2.2]


def test_a_result_stamped_in_utc_is_available_at_that_local_time(site):
    site.extract(lines(creatinine(issued="2021-03-12T18:30:00.000Z")))
    assert site.event(kind="lab")["available_at"] == datetime(2021, 3, 12, 13, 30)


def test_entered_in_error_and_refuted_take_back_what_was_said(site):
    dated = {"recordedDate": "2021-03-12"}
    site.extract(lines(PATIENT, creatinine(), heart_failure(**dated)))
    when = {"meta": {"lastUpdated": "2021-06-01T00:00:00-04:00"}}
    refuted = heart_failure(verificationStatus=concept(None, "refuted"), **dated, **when)
    in_error = resource("Observation", "o1", status="entered-in-error", **when)
    assert site.extract(lines(in_error, refuted))["retracted"] == 2
    assert {"lab", "diagnosis"} <= set(site.seen_at(datetime(2021, 5, 1))["kind"])
    assert set(site.seen_at(datetime(2021, 7, 1))["kind"]) == {"birth", "demographic"}


def test_components_bounds_and_words_are_kept(site):
    pressure = creatinine(own_id="bp", code=concept(LOINC, "85354-9"), valueQuantity=None)
    pressure["component"] = [
        {"code": concept(LOINC, code), "valueQuantity": {"value": value, "unit": "mm[Hg]"}}
        for code, value in (("8480-6", 120), ("8462-4", 80))
    ]
    bound = {"value": 0.01, "comparator": "<", "unit": "ng/mL"}
    troponin = creatinine(code=concept(LOINC, "6598-7"), valueQuantity=bound)
    local = creatinine(own_id="x", code=concept("urn:lab", "77"), valueQuantity=None)
    report = site.extract(lines(pressure, troponin, local | {"valueString": "cloudy"}))
    assert report["read"] == report["accepted"] == 3
    assert site.events().select("name", "value", "text_value").sort("name").rows() == [
        ("Diastolic blood pressure", 80, None),
        ("Systolic blood pressure", 120, None),
        ("Troponin T", 0.01, "<0.01"),
        ("Unnamed code urn:lab 77", None, "cloudy"),
    ]


def test_a_drug_is_found_wherever_its_medication_lies(site):
    def order(own_id, target, **more):
        elements = {"authoredOn": "2021-03-12", "medicationReference": {"reference": target}}
        return resource("MedicationRequest", own_id, **elements, **more)

    rxnorm = concept("http://www.nlm.nih.gov/research/umls/rxnorm", "1191", "Aspirin")
    held = {"resourceType": "Medication", "id": "in", "code": {"text": "Heparin"}}
    orders = [order("1", "Medication/m"), order("2", "#in", contained=[held])]
    orders += [order("3", "Medication/gone"), order("4", "Medication/m", doNotPerform=True)]
    drugs = json.dumps({"resourceType": "Medication", "id": "m", "code": rxnorm})
    site.extract(lines(*orders) | {"z.ndjson.gz": gzip.compress(drugs.encode())})
    assert site.events()["code"].to_list() == ["RxNorm/1191", "DRUG/heparin", "Medication/gone"]


def test_notes_are_decoded_and_a_summary_waits_for_the_discharge(site):
    summary = resource(
        "DocumentReference",
        "d1",
        type=concept(LOINC, "18842-5", "Summary"),
        date="2021-03-12T09:00:00-05:00",
        context={"encounter": [{"reference": "Encounter/e1"}]},
        content=[{"attachment": attachment("Café.", "text/plain; charset=latin-1", "latin-1")}],
    )
    page = attachment("<style>p{}</style><p>No &lt;edema&gt;</p><p>Clear</p>", "text/html")
    film = resource("DiagnosticReport", "r1", effectiveDateTime="2021-03-13", presentedForm=[page])
    scan = summary | {"id": "d2", "content": [{"attachment": attachment("x", "application/pdf")}]}
    report = site.extract(lines(stay(), summary, film, scan))
    notes = site.events(kind="note")
    texts = site.view.note_texts(notes["text_value"].to_list())
    assert [texts[key] for key in notes["text_value"]] == ["Café.", "No <edema>\nClear"]
    assert notes["available_at"][0] == datetime(2021, 3, 16, 9)
    assert report["quarantined"] == 1


def sent_twice(own_id, words, at):
    """One note as each of the two resources. The document is filed an hour after the report."""
    forms = [attachment(words)]
    return (
        resource("DiagnosticReport", own_id, effectiveDateTime=f"{at}T09:00", presentedForm=forms),
        resource("DocumentReference", own_id, date=f"{at}T10:00", content=[{"attachment": forms}]),
    )


def test_a_note_sent_as_both_resources_is_one_note(site):
    film, document = sent_twice("a", "Clear.", "2021-03-12")
    second_film, _ = sent_twice("b", "Clear.", "2021-03-12")
    next_day, _ = sent_twice("c", "Clear.", "2021-03-13")
    extract = lines(film, document, second_film, next_day)
    report = site.extract(extract)
    assert (report["accepted"], report["duplicate"]) == (3, 1)
    assert site.events()["time"].dt.to_string("%d %H").to_list() == ["12 09", "12 10", "13 09"]
    assert site.extract(extract, snapshot=True)["accepted"] == 0
    assert site.events().height == 3


def test_a_copy_that_comes_later_is_a_duplicate_until_the_first_is_taken_back(site):
    film, document = sent_twice("a", "Clear.", "2021-03-12")
    site.extract(lines(film))
    assert site.extract(lines(document))["duplicate"] == 1
    site.extract(lines(film | {"status": "entered-in-error"}, document))
    assert site.event()["table"] == "DocumentReference"


def test_nested_planned_and_fatal_encounters(site):
    ward = stay("e2", "2021-03-13T08:00:00-05:00", "2021-03-13T20:00:00-05:00")
    planned = stay("e3", "2021-03-20", "2021-03-21", status="planned")
    expired = {"dischargeDisposition": concept(None, "exp")}
    last = stay("e4", "2021-09-01", "2021-09-05", hospitalization=expired)
    site.extract(lines(stay(), ward, planned, last))
    assert site.cases("readmission").select("case_id", "label", "left_out").rows() == [
        ("e1", False, None),
        ("e4", None, "Died in the stay"),
    ]


def test_an_open_stay_ignores_its_planned_end_and_a_death_needs_no_date(site):
    site.extract(lines(stay(status="in-progress"), PATIENT | {"deceasedBoolean": True}))
    assert site.events(code="inpatient")["kind"].to_list() == ["arrival"]
    assert site.event(kind="death")["available_at"] is None


def test_bad_lines_are_set_aside_by_number_and_a_log_is_not_read(site):
    good, misshapen = json.dumps(creatinine()), creatinine(own_id="o2", code=5, valueQuantity=[[]])
    undated = json.dumps(creatinine(own_id="o3", effectiveDateTime="yesterday"))
    text = ['{"cut', good, "", "[" * 5000, '{"a": 1}', json.dumps(misshapen), undated]
    log = json.dumps({"eventDetail": {"resourceType": "Patient"}})
    report = site.extract({"a.ndjson": "\n".join(text), "log.ndjson": log})
    assert (report["read"], report["accepted"]) == (6, 1)
    assert report["not_read"] == ["extract/log.ndjson"]
    assert site.view.quarantine().select("row", "reason").rows() == [
        (1, "is not valid JSON in UTF-8"),
        (4, "is nested more than 200 deep"),
        (5, "is not a FHIR resource"),
        (6, "has neither a code nor a name"),
        (7, "time is not a date or time"),
    ]


@pytest.mark.parametrize(
    ("tail", "message"),
    [("[" * 300, "nested more than 200"), ("[{", "cut short"), (" " * 2**21, "over 1 MB")],
    ids=["deep", "cut", "large"],
)
def test_a_document_past_the_limits_is_refused(site, monkeypatch, tail, message):
    monkeypatch.setattr(documents, "LARGEST_DOCUMENT", 2**20)
    with pytest.raises(BadInput, match=message):
        site.extract({"b.json": '{"resourceType": "Bundle",\n"entry": ' + tail})


def test_the_size_of_batches_changes_nothing(site, monkeypatch):
    extract = lines(PATIENT, stay(), *(creatinine(own_id=str(n)) for n in range(5)))
    site.extract(extract)
    monkeypatch.setattr(batches, "ROWS_IN_MEMORY", 2)
    assert site.extract(extract)["duplicate"] == 7


def test_a_deletion_is_reported_and_a_doubt_is_kept(site):
    doubted = heart_failure(verificationStatus=concept(None, "differential"))
    entries = [{"resource": doubted}, {"request": {"method": "DELETE", "url": "Condition/c0"}}]
    report = site.extract(lines({"resourceType": "Bundle", "entry": entries}))
    assert [reason["reason"] for reason in report["reasons"]] == [documents.DELETION]
    assert site.event()["text_value"] == "differential"


def test_what_may_not_be_about_the_patient_or_not_be_so_is_set_aside(site):
    modified = [{"url": "http://example.org/negated", "valueBoolean": True}]
    report = site.extract(
        lines(
            creatinine(1.0, "own", focus=[{"reference": "Device/d"}, {"reference": "Patient/007"}]),
            creatinine(2.0, "donor", focus=[{"reference": "RelatedPerson/r"}]),
            heart_failure(recordedDate="2021-03-12", modifierExtension=modified),
        )
    )
    assert (site.event()["value"], report["quarantined"]) == (1.0, 2)


def test_a_proposal_is_no_drug_and_a_superseded_note_gives_way(site):
    def request(intent):
        drug = {"medicationCodeableConcept": {"text": intent}, "authoredOn": "2021-03-12"}
        return resource("MedicationRequest", intent, intent=intent, **drug)

    content = [{"attachment": attachment("Wrong side.")}]
    note = resource("DocumentReference", "n", date="2021-03-12T10:00:00Z", content=content)
    site.extract(lines(request("order"), request("proposal"), note))
    site.extract(lines(note | {"status": "superseded"}))
    assert site.events()["name"].to_list() == ["order"]


def test_the_usual_range_is_not_a_treatment_target(site):
    target = {"type": concept("http://example.org", "treatment"), "high": {"value": 9}}
    site.extract(lines(creatinine(referenceRange=[target, {"high": {"value": 1.2}}])))
    assert site.event()["high"] == 1.2


@pytest.mark.parametrize(
    ("system", "disposition"),
    [("https://www.nubc.org/CodeSystem/PatDischargeStatus", "died"), ("urn:local", "20")],
)
def test_a_death_in_the_billing_codes_of_us_core(site, system, disposition):
    site.extract(lines(stay(hospitalization={"dischargeDisposition": concept(system, "20")})))
    assert site.event(kind="departure")["text_value"] == disposition
