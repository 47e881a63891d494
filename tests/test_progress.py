from engine.progress import in_lines


def test_a_long_stage_logs_an_estimate_now_and_then():
    lines, clock = [], iter([0, 10, 60, 70, 240, 400])
    advance = in_lines("Assessing", 100, lines.append, lambda: next(clock))
    for done in (5, 15, 10, 50, 20):
        advance(done)
    assert lines == ["Assessing: 20%, about 4 min left", "Assessing: 80%, about 1 min left"]
