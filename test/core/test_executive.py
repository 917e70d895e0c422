from dataclasses import replace
from types import SimpleNamespace

import pytest

from stageguard_ros.core.execution.executive import Executive
from stageguard_ros.core.execution.watch import Conclusion, Ending, Watch
from support.scripted import PLAN, ScriptedStudent, monitor_of, picture, stream


def run(*endings, retries=1):
    """The stage and its retry count after each ending, and the failure."""
    executive, steps = Executive(PLAN, retries), []
    for ending in endings:
        stage = "pick" if ending == "undone" else executive.stage.name
        executive.conclude(Conclusion(Ending(ending), stage))
        steps.append(executive.stage and (executive.stage.name, executive.retry))
    return steps, executive.failure


def test_a_regress_goes_back_and_blindness_costs_nothing():
    steps, failure = run("done", "undone", "blind", "blind", "done", "stalled", "done")
    assert steps == [("place", 0), *[("pick", 1)] * 3, ("place", 0), ("place", 1), None]
    assert failure == ""


@pytest.mark.parametrize(
    "endings",
    [("stalled", "timed_out"), ("skill_failed", "done", "undone"), ("refused",), ("preempted",)],
)
def test_it_gives_up_when_the_budget_is_spent_or_it_has_lost_the_monitor(endings):
    steps, failure = run(*endings)
    assert (all(steps[:-1]), steps[-1]) == (True, None)
    assert failure.startswith(f"'pick': {endings[-1]}")


@pytest.fixture
def commanded():
    student, updates = ScriptedStudent(), []
    outbox = SimpleNamespace(put=updates.append)
    return student, monitor_of(student, outbox=outbox, mode="commanded"), updates


def first_ending(watch, updates, waited_s=0.0):
    found = filter(None, (watch.conclusion(update, waited_s) for update in updates))
    return next(((each.ending.value, each.stage) for each in found), None)


def test_a_watch_ignores_the_events_of_an_earlier_attempt(commanded):
    student, monitor, updates = commanded
    student.done = {"pick"}
    first = Watch(monitor.arm("pick"))
    list(monitor.run(stream(0, 1)))
    again = Watch(monitor.arm("pick"))
    assert (first_ending(first, updates), first_ending(again, updates)) == (("done", "pick"), None)

    later, student.done = Watch(monitor.arm("place")), set()
    list(monitor.run(stream(1, 2)))
    assert first_ending(again, updates) == ("preempted", "pick")
    assert first_ending(later, updates) == ("undone", "pick")


def test_a_new_episode_preempts_a_watch(commanded):
    _, monitor, updates = commanded
    watch = Watch(monitor.arm("pick"))
    monitor.start_episode(updates[-1].status.episode_id)
    list(monitor.run(stream(0, 1)))
    assert first_ending(watch, updates) == ("preempted", "pick")


def test_a_watch_on_a_monitor_that_is_already_blind_ends_after_a_grace(commanded):
    _, monitor, updates = commanded
    monitor.arm("pick")
    list(monitor.run(stream(0, 1, pixels=picture(0) * 0)))
    watch = Watch(monitor.arm("pick"))
    assert first_ending(watch, updates) is None
    assert first_ending(watch, updates, waited_s=3) == ("blind", "pick")


def test_a_disarmed_stage_never_advances_but_a_stale_disarm_does_nothing(commanded):
    student, monitor, _ = commanded
    student.done, old = {"pick"}, monitor.arm("pick").attempt
    monitor.disarm(old)
    assert not any(update.transitions for update in monitor.run(stream(0, 1)))
    monitor.arm("pick")
    monitor.disarm(old)
    assert any(update.transitions for update in monitor.run(stream(1, 2)))


def test_blind_time_adds_up_against_the_patience_until_a_try_ends():
    executive, blind = (
        Executive(PLAN, retries=1, patience_s=10),
        Conclusion(Ending.BLIND, "pick", "dark"),
    )
    for conclusion in (blind, blind, Conclusion(Ending.STALLED, "pick"), blind, blind):
        executive.conclude(conclusion, waited_s=4)
    assert (executive.failure, executive.retry) == ("", 1)
    executive.conclude(blind, waited_s=4)
    assert executive.failure == "'pick': gave up after 10 s: dark"


@pytest.mark.parametrize("disarms", [True, False])
@pytest.mark.parametrize(("limits", "ending"), [({}, "stalled"), ({"timeout_s": 4}, "timed_out")])
def test_a_stuck_arm_uses_up_its_retries_although_a_black_frame_keeps_ending_the_watch(
    limits, ending, disarms
):
    task = replace(PLAN, stages=(replace(PLAN.stages[0], **limits),))
    monitor, executive = monitor_of(ScriptedStudent(), task, mode="commanded"), Executive(task, 2)
    watch, endings = Watch(monitor.arm("pick")), []
    for tick in range(150):
        pixels = picture(0) * (tick % 15 != 14)
        (update,) = monitor.run(stream(tick / 5, tick / 5 + 0.1, pixels, speed=0))
        if executive.stage and (conclusion := watch.conclusion(update, 0.0)):
            endings.append(conclusion.ending.value)
            executive.conclude(conclusion)
            monitor.disarm(watch.armed.attempt if disarms else 0)
            watch = Watch(monitor.arm("pick"))
    assert [each for each in endings if each != "blind"] == [ending] * 3
    assert "retries are used up" in executive.failure
