import pytest

from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.labelling.proposals.rules import propose
from support.motions import PICK_AND_PLACE, tracks

# It closes on nothing at 1 s, lets go, and only then does the job.
REGRASP = PICK_AND_PLACE | {
    "gripper": [(0, 1), (0.6, 1), (0.8, 0), (1.2, 0), (1.4, 1), *PICK_AND_PLACE["gripper"][1:]]
}


def plan(*stages):
    stages = [each if isinstance(each, dict) else {"instruction": each} for each in stages]
    return Task.from_dict(
        {"name": "t", "stages": [{"name": f"s{n}", **each} for n, each in enumerate(stages)]}
    )


def ends(rows):
    return [pytest.approx(row.label.end_s, abs=0.25) for row in rows]


def test_stages_end_when_the_arm_has_left_a_grasp_or_release():
    task = plan("reach the cup", "take the cup", "carry it over and put it down")
    (rows,) = propose(task, tracks(PICK_AND_PLACE))
    assert ends(rows) == [2.3, 3.5, 7.5]
    assert [(row.source, row.doubt) for row in rows] == [("rule-derived", "")] * 3


def test_a_second_grasp_is_the_one_that_counts_and_is_flagged():
    clean, again = propose(plan("pick it up", "place it"), tracks(PICK_AND_PLACE, REGRASP))
    assert ends(again) == [row.label.end_s for row in clean]
    assert [bool(row.doubt) for row in (*clean, *again)] == [False, False, True, False]
    assert "another grasp" in again[0].doubt


def test_the_task_file_can_say_what_an_unfamiliar_verb_does_not():
    (guessed,) = propose(plan("Tasse greifen", "Tasse abstellen"), tracks(PICK_AND_PLACE))
    assert all("ends_with" in row.doubt for row in guessed)
    told = plan(
        {"instruction": "Tasse greifen", "ends_with": "grasp"},
        {"instruction": "Tasse abstellen", "conditions": {"gripper": "open"}},
    )
    (rows,) = propose(told, tracks(PICK_AND_PLACE))
    assert (ends(rows), [row.doubt for row in rows]) == ([3.5, 7.5], ["", ""])


def test_more_stages_than_units_still_give_valid_labels_all_in_doubt():
    task = plan(*["pick it up"] * 12)
    (rows,) = propose(task, tracks({"x": [(0, 0), (2, 2)]}))
    assert Truth(task, [row.label for row in rows]).cursor(2.0).index == 12
    assert all(row.doubt for row in rows)
