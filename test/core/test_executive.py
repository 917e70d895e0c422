import pytest

from stageguard_ros.core.execution.executive import Executive
from stageguard_ros.core.execution.watch import Conclusion, Ending, Watch
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.settings import MonitorSettings
from support.scripted import PLAN, ScriptedStudent, picture, stream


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
    settings = MonitorSettings(mode="commanded")
    return (
        student,
        Monitor(student, PLAN, settings, listener=lambda u, _: updates.append(u)),
        updates,
    )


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
