"""Each mishap is played to the tracker as verdicts, gripper openings and travel."""

import pytest

from stageguard_ros.core.causes import Cause, Region
from stageguard_ros.core.events import Kind, Prediction, Verdict
from stageguard_ros.core.plan.handling import handled_since, picks
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.core.tracking.tracker import Tracker
from support.scripted import ns

TASK = Task(
    "bin",
    "fill the bin",
    (
        Stage("pick_can", "pick up the can"),
        Stage("place_can", "put the can in the bin", "end"),
        Stage("pick_box", "pick up the box"),
        Stage("place_box", "put the box in the bin"),
    ),
)
REGION = Region("top", 0.0, 0.0, 0.25, 0.25)


class Robot:
    """It travels one unit a second, and a demonstrated stage takes four."""

    def __init__(self, has_gripper=True):
        self.tracker = Tracker(TASK, MonitorSettings(), Thresholds())
        self.has_gripper, self.time_s, self.travel, self.events = has_gripper, 0.0, 0.0, []

    def go(self, seconds, done=(), opening=1.0, moving=True, progress=0.0, unsure=0.0):
        for _ in range(round(5 * seconds)):
            self.time_s, self.travel = self.time_s + 0.2, self.travel + 0.2 * moving
            said = Prediction(
                {i: Verdict(float(i in done), progress, region=REGION) for i in range(4)},
                moving,
                seen={i: float(i in done) or unsure for i in range(4)},
                travel=self.travel,
                usual_travel=dict.fromkeys(range(4), 4.0),
                openings=(opening,) * self.has_gripper,
            )
            self.tracker.observe(ns(self.time_s), said, {})
            self.events += self.tracker.take_transitions()
        return self

    def causes(self):
        return [(e.kind, e.diagnosis.cause, e.diagnosis.text) for e in self.events if e.diagnosis]


def test_a_gripper_that_closes_on_nothing_never_grasped():
    robot = Robot().go(2).go(1, opening=0.0).go(6, opening=0.0, moving=False)
    assert robot.causes() == [(Kind.STALL, Cause.NEVER_GRASPED, "The can was never grasped.")]
    found = robot.events[-1].diagnosis
    assert (found.stage, found.time_s, found.region) == ("pick_can", pytest.approx(2), REGION)


@pytest.mark.parametrize(
    ("has_gripper", "done", "instead"), [(True, (), "something else"), (False, (2,), "the box")]
)
def test_lifting_another_object_is_told_by_the_gripper_or_by_sight(has_gripper, done, instead):
    robot = Robot(has_gripper).go(2).go(2, done, 0.5).go(6, done, 0.5, moving=False)
    text = f"The robot took {instead}, not the can."
    assert robot.causes() == [(Kind.STALL, Cause.WRONG_OBJECT, text)]


def test_a_pause_with_the_fingers_on_the_object_is_no_wrong_object():
    robot = Robot().go(2).go(7, opening=0.5, moving=False)
    assert [cause for _, cause, _ in robot.causes()] == [Cause.NO_PROGRESS]


@pytest.mark.parametrize(
    ("carried_s", "opening", "cause"),
    [(1, 1.0, Cause.DROPPED), (5, 1.0, Cause.WRONG_PLACE), (5, 0.0, Cause.DROPPED)],
)
def test_only_an_object_let_go_at_the_end_of_its_way_is_misplaced(carried_s, opening, cause):
    robot = Robot().go(2).go(carried_s, (0,), 0.5).go(1, (), opening)
    assert [each[:2] for each in robot.causes()] == [(Kind.REGRESS, cause)]
    robot.go(1, opening=0.0)
    assert robot.tracker.diagnosis().cause is cause


def test_an_object_that_is_taken_back_gives_both_its_stages_one_cause():
    robot = Robot().go(2).go(2, (0,), 0.5).go(3, (0, 1)).go(2)
    text = "The can is no longer in the bin, though the robot had moved on."
    assert robot.causes() == [(Kind.REGRESS, Cause.UNDONE_BY_SOMETHING_ELSE, text)] * 2


def test_a_placed_object_comes_undone_only_once_the_frames_show_it():
    robot = Robot().go(2).go(2, (0,), 0.5).go(3, (0, 1)).go(2, unsure=0.3)
    assert not robot.causes()
    assert robot.go(1).causes()


def test_a_run_that_just_ends_has_no_cause_to_give_and_a_finished_one_none_at_all():
    robot = Robot().go(1).go(1, opening=0.0).go(1).go(1, (0,), 0.5)
    found = robot.tracker.diagnosis()
    assert (found.cause, found.stage, found.is_tentative) == (Cause.CANNOT_SAY, "place_can", True)
    assert robot.go(3, range(4)).tracker.diagnosis() is None


def test_arming_a_stage_again_clears_its_cause():
    robot = Robot().go(1).go(1, opening=0.0)
    robot.tracker.arm("pick_can")
    assert robot.go(1, opening=0.0).tracker.diagnosis().is_tentative


def test_a_pick_is_paired_with_its_place_by_their_words_or_by_how_they_end():
    assert (picks(TASK), handled_since(TASK)) == ((0, 2), (0, 0, 2, 2))
    stages = (
        Stage("a", "nimm die Dose", ends_with="grasp"),
        Stage("b", "leg ab", ends_with="release"),
    )
    assert handled_since(Task("t", "t", (*stages, Stage("c", "close the lid")))) == (0, 0, 2)
