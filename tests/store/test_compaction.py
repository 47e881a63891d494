from store import compaction
from store.backup import back_up
from store.tables import BatchKind, Family
from store.verify import verify
from store.view import View
from store.workspace import Workspace


def test_nights_are_merged_on_record_and_no_version_is_lost(
    hospital, monkeypatch, tmp_path_factory
):
    monkeypatch.setattr(compaction, "LAYERS_AT_ONCE", 3)
    monkeypatch.setattr(compaction, "ROWS_PER_SHARD", 3)

    def versions(view):
        found = view.versions(Family.EVENTS, view.patients()["subject_id"].to_list())
        return found.sort("ingest", "subject_id")["numeric_value"].to_list()

    views = []
    for night in range(4):
        for patient in "pq":
            hospital.event("Sodium", 1, 130 + night, patient, event_id=patient)
        hospital.ingest(on=10 + night)
        views.append(hospital.view)

    now = hospital.view
    assert now.last_seal(BatchKind.COMPACTION).seq == 4
    assert [shard.rows for shard in now.shards] == [3, 3, 2]
    assert versions(now) == [130, 130, 131, 131, 132, 132, 133, 133]
    assert [hospital.record(day).events["value"].item() for day in (5, 11.5, 20)] == [130, 131, 133]

    copy = tmp_path_factory.mktemp("backup")
    back_up(hospital.workspace, copy)
    assert versions(View(Workspace(copy), views[1].seq)) == [130, 130, 131, 131]
    (hospital.workspace.folder / views[0].shards[0].path).unlink()
    assert "missing" in verify(hospital.workspace).problems[0]
