"""What a log shows of a long run. The clock is the test's."""

import pytest

from annograde._cli import progress


@pytest.mark.parametrize(
    ("steps", "lines"),
    [
        pytest.param([(0, "A", 0, 900), (59, "A", 1, 900)], [], id="within a minute"),
        pytest.param([(0, "A", 0, 900), (60, "A", 800, 900)], [], id="nearly done"),
        pytest.param([(0, "A", 0, 0), (60, "A", 800, 0)], [], id="no total"),
        pytest.param(
            [(0, "A", 0, 20_000), (30, "A", 20, 20_000), (60, "A", 40, 20_000)],
            ["A: 40 of 20,000, 8:19:00 left"],
            id="long",
        ),
        pytest.param(
            [(0, "A", 0, 900), (60, "A", 780, 900), (120, "A", 800, 900)],
            ["A: 800 of 900, 0:05:00 left"],
            id="slower once the cache runs out",
        ),
        pytest.param(
            [(0, "A", 0, 900), (9, "B", 0, 4), (500, "A", 300, 900), (560, "A", 360, 900)],
            ["A: 360 of 900, 0:09:00 left"],
            id="another stage between",
        ),
        pytest.param(
            [(0, "A", 800, 900), (50, "A", 0, 900), (110, "A", 60, 900)],
            ["A: 60 of 900, 0:14:00 left"],
            id="a stage that starts again",
        ),
    ],
)
def test_a_log_is_told_the_time_left(steps, lines, monkeypatch, capsys):
    with progress.progress_bar() as advance:
        for second, *step in steps:
            monkeypatch.setattr(progress, "monotonic", lambda second=second: second)
            advance(*step)
    assert capsys.readouterr().err.splitlines() == lines
