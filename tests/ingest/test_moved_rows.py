import json

from engine.ingest import merge
from engine.ingest.run import ingest
from engine.records.timing import current_events
from store.tables import Family


def test_rows_that_come_again_under_other_patients_leave_the_first(hospital, monkeypatch, tmp_path):
    monkeypatch.setattr(merge, "EVENTS_PER_SHARD", 1)
    monkeypatch.setattr(merge, "SHARDS_PER_JOIN", 1)
    for owners in ("ppp", "pqr"):
        results = [
            {
                "resourceType": "Observation",
                "id": f"o{number}",
                "status": "final",
                "subject": {"reference": f"Patient/{patient}"},
                "code": {"text": "Sodium"},
                "effectiveDateTime": "2020-03-01T10:00:00",
                "valueQuantity": {"value": 140 + number},
            }
            for number, patient in enumerate(owners)
        ]
        file = tmp_path / f"{owners}.ndjson"
        file.write_text("\n".join(map(json.dumps, results)))
        ingest(hospital.workspace, [file])

    def values(patient):
        versions = hospital.view.versions(Family.EVENTS, [hospital.subject(patient)])
        return current_events(versions)["numeric_value"].to_list()

    assert list(map(values, "pqr")) == [[140], [141], [142]]
