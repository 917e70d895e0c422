"""What the monitor does with a plan that the student reads in other words, or only in part."""

import pytest

from stageguard_ros.core.events import Kind, State
from stageguard_ros.core.execution.watch import Ending, Watch
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.wording.resolver import Resolver
from stageguard_ros.evaluation.metrics import UNKNOWN, run_outcomes
from support.scripted import ScriptedStudent, monitor_of, stream

LIGHT, PICK, PLACE = "turn on the stove", "pick up the pot", "put the pot on the stove"
LEARNED = Task("cook", "cook", (Stage("light", LIGHT), Stage("pick", PICK), Stage("place", PLACE)))


class Reader(ScriptedStudent):
    def read(self, task):
        return Resolver([LEARNED]).read(task)

    def judge(self, view, instructions):
        assert {*instructions} <= {LIGHT, PICK, PLACE}
        return super().judge(view, instructions)


class Session:
    def __init__(self, *stages, **settings):
        self.student, self.time_s, self.updates = Reader(), 0, []
        self.monitor = monitor_of(self.student, LEARNED.with_leaves(stages), **settings)

    def show(self, *done):
        """The events of three seconds in which those instructions look done."""
        self.student.done, self.time_s = set(done), self.time_s + 3
        updates = [*self.monitor.run(stream(self.time_s - 3, self.time_s))]
        self.updates += updates
        return [(e.kind.value, e.stage) for update in updates for e in update.transitions]

    @property
    def status(self):
        return self.updates[-1].status


def test_a_reworded_stage_advances_on_its_learned_wording():
    session = Session(Stage("light", "Get the burner going!"))
    assert session.show(LIGHT) == [("advance", "light")]


def test_an_opposite_stays_unknown_and_names_the_nearest_wording():
    session = Session(Stage("light", "turn off the stove"))
    assert session.show(LIGHT, PICK, PLACE) == [("blind", "light")]
    assert session.show() == session.show(LIGHT) == []
    assert session.status.state is State.UNKNOWN
    assert f"nearest learned wording is '{LIGHT}'" in session.status.reason
    assert "`means:`" in session.status.reason


def test_letting_go_at_an_unreadable_goal_is_no_drop_and_no_failure():
    session = Session(Stage("place", "put the pot under the stove"))
    expected = [("advance", "light"), ("advance", "pick"), ("blind", "place")]
    assert session.show(LIGHT, PICK) == expected
    assert session.show(LIGHT, PLACE) == []
    events = [event for update in session.updates for event in update.transitions]
    assert run_outcomes([update.status for update in session.updates], events) == [UNKNOWN]


def test_a_stage_that_holds_to_the_end_still_regresses():
    session = Session(Stage("light", LIGHT, "end"), Stage("pick", "juggle the pot"))
    assert session.show(LIGHT) == [("advance", "light"), ("blind", "pick")]
    assert session.show() == [("regress", "light"), ("sighted", "light")]
    assert session.status.state is State.TRACKING


def test_an_unreadable_stage_still_times_out():
    session = Session(Stage("light", "juggle the stove", timeout_s=2))
    assert session.show() == [("blind", "light"), ("timeout", "light")]


@pytest.mark.parametrize("was_blind", [False, True])
def test_a_watch_on_an_unreadable_stage_ends_with_the_reason(was_blind):
    session = Session(Stage("light", "turn off the stove"), mode="commanded")
    if was_blind:
        session.show()
    watch = Watch(session.monitor.arm("light"))
    session.show(LIGHT)
    conclusion = watch.conclusion(session.updates[-1], waited_s=3)
    assert conclusion.ending is Ending.BLIND
    assert "never learned 'turn off the stove'" in conclusion.reason


def test_arming_past_an_unreadable_stage_does_not_undo_it():
    session = Session(Stage("light", "turn off the stove", "end"))
    session.show()
    session.monitor.arm("pick")
    assert session.show(PICK) == [("sighted", "pick"), ("advance", "pick")]


def test_stages_that_are_read_alike_are_repeats():
    session = Session(Stage("pick", "ignite the hob"), Stage("place", "step three", means=LIGHT))
    assert session.show(LIGHT) == [("advance", "light")]
    assert session.show() == []
    assert session.show(LIGHT) == [("advance", "pick")]
    assert session.show() == []
    assert session.show(LIGHT) == [("advance", "place")]


def test_a_plan_from_the_journal_is_read_again():
    session = Session(Stage("pick", "grab the pot"))
    session.show(LIGHT)
    checkpoint = session.updates[-1].checkpoint
    stored = type(checkpoint)(
        **vars(checkpoint) | {"task": Task.from_dict(checkpoint.task.to_dict())}
    )
    assert stored.task.leaves[1].wording == "grab the pot"
    restarted = Session()
    restarted.monitor.restore(stored)
    restarted.monitor.arm("pick")
    assert (Kind.ADVANCE.value, "pick") in restarted.show(LIGHT, PICK)
