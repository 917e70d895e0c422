import pytest

from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Label, Outcome, TrueTransition, Truth
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.evaluation import metrics

TASK = Task("t", "t", (Stage("pick", "p"), Stage("place", "q", "shut"), Stage("shut", "s")))
MISS = Label("pick", 0, 3, Outcome.FAILED)
# A miss, and later someone takes the object back.
TRUTH = Truth(
    TASK,
    [
        MISS,
        Label("pick", 3, 5),
        Label("place", 5, 8),
        Label("pick", 5, 10, Outcome.UNDONE),
        Label("place", 8, 10, Outcome.UNDONE),
        Label("pick", 11, 13),
        Label("place", 13, 15),
        Label("shut", 15, 18),
    ],
)


def shifted(by_s):
    return [TrueTransition(c.time_s + by_s, c.kind, c.stage) for c in TRUTH.course]


def test_of_two_stages_undone_at_once_the_course_names_the_one_that_had_to_hold():
    assert [(c.time_s, c.kind.value, c.stage) for c in TRUTH.course] == [
        (5, "advance", "pick"),
        (8, "advance", "place"),
        (10, "regress", "place"),
        (13, "advance", "pick"),
        (15, "advance", "place"),
        (18, "advance", "shut"),
    ]


def test_a_stage_done_out_of_turn_counts_when_its_turn_comes():
    truth = Truth(TASK, [Label("shut", 0, 1), Label("pick", 1, 2), Label("place", 2, 3)])
    assert [(c.time_s, c.stage) for c in truth.course] == [(2, "pick"), (3, "place"), (3, "shut")]


@pytest.mark.parametrize(
    ("by_s", "f1", "completed", "recalled"), [(0.4, 1, 5, 1), (1.2, 0, 5, 0), (-0.8, 0, 0, 1)]
)
def test_a_late_advance_completes_and_an_early_one_does_not(by_s, f1, completed, recalled):
    counts = metrics.count_transitions(TRUTH, shifted(by_s), 0.5)
    assert metrics.transition_f1(counts) == f1
    assert (counts["completed"], counts["due"]) == (completed, 5)
    assert (counts["recalled"], counts["undone"]) == (recalled, 1)


def test_an_advance_in_a_failed_attempt_is_a_false_done():
    fooled = [TrueTransition(2.5, Kind.ADVANCE, "pick")]
    assert metrics.count_failures(TRUTH, [MISS], fooled, 0.5) == {"failed": 1, "false_done": 1}
    assert metrics.count_failures(TRUTH, [MISS], shifted(0.2), 0.5)["false_done"] == 0


def test_each_transition_is_one_switch_and_an_abstention_is_a_continue():
    never = metrics.count_decisions(TRUTH, [(float(time_s), []) for time_s in range(20)])
    assert metrics.decisions_right(never) == (14, 19)
    assert metrics.balanced_accuracy(never) == 0.5
