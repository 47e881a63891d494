import sys

import pytest

from benchmarks import goals, speed
from benchmarks.setting import Setting, Table
from benchmarks.timing import Failed, Run, run


def test_a_row_that_fails_loses_no_other(monkeypatch, tmp_path):
    results = tmp_path / "results.md"

    def breaks(_):
        yield "half", "done"
        assert "| half | done |" in results.read_text()
        run([sys.executable, "-c", "raise SystemExit('no disk')"])

    table = Table("Goals", ("Work", "Time"))
    rows = {"first": (table, breaks), "second": (table, lambda _: [("whole", "done")])}
    monkeypatch.setattr(speed, "ROWS", rows)
    assert not speed.measure(Setting(tmp_path, tmp_path, tmp_path), rows, results)
    assert results.read_text().splitlines()[-3:] == [
        "| half | done |",
        "| first | **failed**: no disk |",
        "| whole | done |",
    ]


@pytest.mark.parametrize(
    ("seconds", "memory", "verdict"), [(2, 100, "met"), (2.1, 100, "missed"), (2, 101, "missed")]
)
def test_a_goal_needs_both_its_speed_and_its_memory(seconds, memory, verdict):
    ours, peer = Run(seconds, 0, memory, ""), Run(20, 0, 300, "")
    assert goals.against("", ours, "", peer, faster=10, smaller=3).verdict.strip("*") == verdict


@pytest.mark.parametrize("theirs", [{}, {"a": False}, {"a": True, "unknown": True}])
def test_a_peer_that_did_other_work_is_not_compared(theirs):
    with pytest.raises(Failed):
        goals.agreement({"a": True, "b": False}, theirs)


def test_an_absent_peer_is_said_to_be_absent(shared, tmp_path):
    (line,) = goals.negation(Setting(shared, tmp_path, tmp_path))
    assert (line.other, line.verdict) == ("medspacy is not installed", "not judged")
