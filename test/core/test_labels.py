import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.labels import Label, Outcome, Truth
from support.scripted import PLAN


def timeline(*labels):
    return [(t.time_s, t.kind.value, t.stage) for t in Truth(PLAN, labels).transitions]


def test_a_failed_attempt_completes_nothing():
    rows = Label("pick", 0, 2, Outcome.FAILED), Label("pick", 2, 5)
    assert timeline(*rows) == [(5, "advance", "pick")]


def test_a_drop_and_a_retry_in_any_row_order():
    rows = [Label("pick", 4, 6), Label("pick", 2, 3, Outcome.UNDONE), Label("pick", 0, 2)]
    assert timeline(*rows) == [
        (2, "advance", "pick"),
        (3, "regress", "pick"),
        (6, "advance", "pick"),
    ]
    assert [Truth(PLAN, rows).cursor(time_s).index for time_s in (1, 2.5, 3.5, 7)] == [0, 1, 0, 1]


def test_a_new_attempt_implies_that_the_last_one_came_undone():
    assert timeline(Label("pick", 0, 2), Label("pick", 4, 6))[1] == (4, "regress", "pick")


def test_what_was_never_done_cannot_come_undone():
    with pytest.raises(StageGuardError, match="is not done then"):
        timeline(Label("pick", 0, 2, Outcome.UNDONE))


def test_overlapping_attempts_are_refused():
    with pytest.raises(StageGuardError, match="overlap"):
        timeline(Label("pick", 0, 3), Label("pick", 2, 5))
