import pytest

from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Event, Label, Outcome, Truth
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
    return [Event(c.time_s + by_s, c.kind, c.stage) for c in TRUTH.course]


def test_of_two_stages_undone_at_once_the_course_names_the_one_that_had_to_hold():
    assert [(c.time_s, c.kind.value, c.stage) for c in TRUTH.course] == [
        (5, "advance", "pick"),
        (8, "advance", "place"),
        (10, "regress", "place"),
        (13, "advance", "pick"),
        (15, "advance", "place"),
        (18, "advance", "shut"),
    ]


def test_events_match_one_to_one_by_stage():
    def advances(*events):
        return [Event(time_s, Kind.ADVANCE, stage) for time_s, stage in events]

    found = advances((1.0, "a"), (1.2, "a"), (5.0, "a"), (9.0, "b"))
    counts = metrics.count_matches(found, advances((1.5, "a"), (5.0, "b"), (8.0, "b")), 1)
    assert metrics.matches(counts, Kind.ADVANCE) == {"hits": 2, "predicted": 4, "true": 3}


def test_a_stage_done_out_of_turn_counts_when_its_turn_comes():
    truth = Truth(TASK, [Label("shut", 0, 1), Label("pick", 1, 2), Label("place", 2, 3)])
    assert [(c.time_s, c.stage) for c in truth.course] == [(2, "pick"), (3, "place"), (3, "shut")]


@pytest.mark.parametrize(
    ("by_s", "f1", "completed", "recalled"), [(0.4, 1, 5, 1), (1.2, 0, 5, 0), (-0.8, 0, 0, 1)]
)
def test_a_late_advance_completes_and_an_early_one_does_not(by_s, f1, completed, recalled):
    counts = metrics.count_events(TRUTH, shifted(by_s), 0.5)
    assert metrics.f1(counts) == f1
    assert (counts["completed"], counts["due"]) == (completed, 5)
    assert metrics.event_figures(counts)["regression_recall"] == (recalled, 1)


@pytest.mark.parametrize(
    ("advances", "false_done", "wrong"),
    [
        ([(2.5, "pick")], 1, 1),
        ([(3.2, "pick")], 1, 1),  # The attempt is over, but the stage is not done yet.
        ([(2.5, "pick"), (2.9, "place"), (3.3, "shut"), (4.0, "pick")], 1, 4),
        ([(11.5, "pick")], 0, 1),  # It has been done since the miss.
        ([(5.2, "pick")], 0, 0),
    ],
)
def test_a_wrong_advance_is_counted_and_blamed_on_the_latest_failed_attempt(
    advances, false_done, wrong
):
    events = [Event(time_s, Kind.ADVANCE, stage) for time_s, stage in advances]
    figures = metrics.event_figures(metrics.count_events(TRUTH, events, 0.5))
    assert (figures["false_done"], figures["wrong_advances"]) == (
        (false_done, 1),
        (wrong, len(events)),
    )


def test_each_transition_is_one_switch_and_an_abstention_is_a_continue():
    never = metrics.count_decisions(TRUTH, [(float(time_s), []) for time_s in range(20)])
    assert metrics.decision_figures(never) == {
        "decisions_right": (14, 19),
        "balanced_accuracy": 0.5,
    }
