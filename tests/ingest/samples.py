"""A small valid extract in each format, and seeded ways to spoil one."""

import gzip
import io
import json
import re
import tarfile
import zipfile
from datetime import datetime

import polars as pl

from tests.ingest.formats import test_fhir as fhir
from tests.ingest.formats import test_omop as omop
from tests.ingest.formats import test_physionet as physionet

AWKWARD = [
    *("", " ", "-1", "0", "1e999", "1e308", "-1e308", "nan", "9" * 40, "1.2.3", "<", "\u0663"),
    *("0001-01-01", "9999-12-31 23:59:59", "2999-12-31", "2020-02-30", "2020-01-01T25:61+99:99"),
    *("\0", "a\0b", "\ud800", "\x1b[2J", "\u202e", "İß", "'", '"', "\\", "/", "//", "|", "(", "{}"),
    *("{x}", "%s", "$1", "^a.*$", "*", "__row", "\n", "\r", "x" * 5_000),
]
SHAPES = [None, True, -1, 1e308, 10**40, [], {}, [[]], [None], [{}], {"coding": 1}]
TABLES = {
    "patients.csv": "patient_id,birth_date,sex,death_time\np,1950-01-01,F,2021-01-01\nq,1960,M,\n",
    "encounters.csv": "patient_id,encounter_id,start,end,setting,disposition,age\n"
    "p,s,2020-03-01 08:00,2020-03-06 09:00,inpatient,home,70\n"
    "q,t,2020-03-02 08:00,2020-03-09 09:00,inpatient,died,50-60\n",
    "events.csv": "patient_id,event_id,encounter_id,kind,time,system,code,name,value,unit,low\n"
    "p,1,s,lab,2020-03-02 08:00,LOINC,2160-0,Creatinine,1.5,mg/dL,0.6\n"
    "p,2,s,diagnosis,2020-03-02,ICD10CM,I50.9,Heart failure,,,\n"
    "q,3,t,medication,2020-03-03 08:00,,,Furosemide,40 mg,,\n",
    "notes.csv": "patient_id,note_id,encounter_id,time,note_type,text\n"
    'p,n,s,2020-03-02 08:00,Progress,"Pneumonia, then ceftriaxone."\n',
}
MIMIC = {
    "patients.csv": "subject_id,gender,anchor_age,anchor_year,dod\n1,F,60,2150,2151-01-01\n",
    "admissions.csv": "subject_id,hadm_id,admittime,dischtime,deathtime,admission_type,"
    "discharge_location,hospital_expire_flag\n"
    "1,2,2150-01-01 08:00:00,2150-01-05 08:00:00,,URGENT,HOME,0\n",
    "diagnoses_icd.csv": "subject_id,hadm_id,seq_num,icd_code,icd_version\n1,2,1,4280,9\n",
    "labevents.csv": "labevent_id,subject_id,hadm_id,itemid,charttime,storetime,value,valuenum,"
    "valueuom,comments\n3,1,2,50912,2150-01-02 08:00:00,2150-01-02 09:00:00,1.1,1.1,mg/dL,ok\n",
}
RESOURCES = [
    fhir.PATIENT,
    fhir.stay(hospitalization={"dischargeDisposition": fhir.concept("urn:x", "home")}),
    fhir.creatinine(issued="2021-03-12T16:00:00Z", referenceRange=[{"low": {"value": 0.6}}]),
    fhir.creatinine(own_id="o2", component=[fhir.creatinine()], focus=[{"reference": "Device/d"}]),
    fhir.heart_failure(encounter={"reference": "Encounter/e1"}, onsetDateTime="2021-03"),
    fhir.resource(
        "MedicationRequest",
        "m",
        authoredOn="2021-03-13",
        medicationReference={"reference": "#d"},
        contained=[{"id": "d", "code": fhir.concept("rxnorm", "4603", "Furosemide")}],
        dosageInstruction=[{"doseAndRate": [{"doseQuantity": {"value": 40, "unit": "mg"}}]}],
    ),
    fhir.resource(
        "DocumentReference",
        "n",
        date="2021-03-13T10:00:00-05:00",
        content=[{"attachment": fhir.attachment("<p>Well.</p>", "text/html; charset=utf-8")}],
    ),
]
MEDS = pl.DataFrame(
    {
        "subject_id": [1] * 5,
        "time": [None, *(datetime(2020, 1, day, 8) for day in (1, 2, 3, 9))],
        "code": ["GENDER//F", "MEDS_BIRTH", "ADMISSION//URGENT", "LAB//50912//mg/dL", "DISCHARGE"],
        "numeric_value": [None, None, None, 1.1, None],
        "text_value": [None, None, None, "1.1", None],
    }
)
LABELS = MEDS.select("subject_id", prediction_time="time", boolean_value=True).tail(1)
CODES = MEDS.select("code", description="code", parent_codes=["LOINC/2160-0"])


def packed(files, kind):
    content = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    else:
        with tarfile.open(fileobj=content, mode=f"w:{kind}") as archive:
            for name, text in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


EXTRACTS = {
    "tables": TABLES,
    "mimic": MIMIC,
    "omop": omop.EXTRACT | {"concept.csv": omop.CONCEPTS},
    "physionet": {"a.txt": physionet.RECORD, "Outcomes.txt": physionet.OUTCOMES},
    "fhir": {"export.ndjson": RESOURCES},
    "meds": {"data/0.parquet": MEDS, "death.parquet": LABELS, "codes.parquet": CODES},
    "notes": {"P1/2020-01-01_visit.txt": "She is well.", "P2/2020-01-02.txt": "He has asthma."},
    "archives": {
        "a.zip": packed(TABLES, "zip"),
        "b.tar.bz2": packed(MIMIC, "bz2"),
        "c.csv.gz": gzip.compress(omop.VISITS.encode(), mtime=0),
    },
}


def as_bytes(content):
    if isinstance(content, pl.DataFrame):
        stream = io.BytesIO()
        content.write_parquet(stream, compression="uncompressed")
        return stream.getvalue()
    if isinstance(content, list):
        content = "\n".join(map(json.dumps, content))
    return content.encode(errors="surrogatepass") if isinstance(content, str) else content


def spoilt(content, chance):
    """Mostly a few values are replaced, which gets further than damage to the bytes does."""
    if isinstance(content, bytes) or chance.random() < 0.2:
        return _damaged(as_bytes(content), chance)
    for _ in range(chance.randint(1, 4)):
        if isinstance(content, pl.DataFrame):
            content = _retyped(content, chance)
        elif isinstance(content, list):
            content = [_reshaped(each, chance) for each in content]
        elif words := list(re.finditer(r'[^,\t\n"|=<>\[\]]+', content)):
            word = chance.choice(words)
            content = content[: word.start()] + chance.choice(AWKWARD) + content[word.end() :]
    return as_bytes(content)


def _damaged(content, chance):
    start = chance.randrange(len(content))
    end = start + chance.choice([1, 1, 2, 8, 40, len(content)])
    middle = chance.choice([b"", content[start:end] * 2, chance.randbytes(min(end - start, 40))])
    return content[:start] + middle + content[end:]


def _reshaped(node, chance):
    if not node or not isinstance(node, dict | list) or chance.random() < 0.1:
        return chance.choice(chance.choice([AWKWARD, SHAPES]))
    key, node = chance.choice([*node] if isinstance(node, dict) else range(len(node))), node.copy()
    node[key] = _reshaped(node[key], chance)
    return node


def _retyped(frame, chance):
    far = [datetime.min, datetime.max, 2**62, -(2**62)]
    others = [
        pl.lit(chance.choice(AWKWARD).encode(errors="replace").decode()),
        pl.lit(chance.choice(far)).cast(pl.Datetime(chance.choice(["us", "ms"]))),
        pl.lit(chance.choice([None, True, b"\xff", [1], {"a": 1}, float("inf"), 2**63])),
        pl.lit(1).cast(chance.choice([pl.Time, pl.Duration, pl.Date, pl.Decimal(9, 2)])),
        pl.lit("a").cast(pl.Categorical),
    ]
    return frame.with_columns(chance.choice(others).alias(chance.choice(frame.columns)))
