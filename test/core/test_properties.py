"""What must hold for any plan, any verdicts and any order of commands and faults."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from stageguard_ros.core.events import Kind, Prediction, State, Verdict
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.core.tracking.tracker import Tracker
from support.scripted import PLAN, ScriptedStudent, frame, joints, monitor_of, ns

NAMES = "abcd"


@st.composite
def plans(draw):
    stages = []
    for index, name in enumerate(NAMES):
        holds_until = draw(st.sampled_from([None, "end", *NAMES[index:]]))
        stages.append(
            Stage(
                name,
                draw(st.sampled_from([name, name, "again"])),
                holds_until,
                draw(st.sampled_from([None, 1.0])),
            )
        )
    return Task("t", "t", tuple(stages))


answers = st.tuples(*[st.sampled_from([0.0, 0.5, 1.0, 1.0])] * len(NAMES))
looks = st.tuples(st.just("see"), answers, st.booleans(), st.integers(1, 8))
faults = st.sampled_from([("lose",), ("restart",), ("episode",), *[("arm", n) for n in NAMES]])
scripts = st.lists(looks | looks | looks | faults, min_size=5, max_size=30)
modes = st.sampled_from(["follow", "commanded"])


def perform(task, mode, script):
    """For each call: the verdicts shown (None for a fault or command), the events, the status."""
    options = MonitorSettings(mode=mode, stall_s=0.5)
    tracker, tick = Tracker(task, options, Thresholds()), 0
    for action, *arguments in script:
        if action == "see":
            done, moving, times = arguments
            for _ in range(times):
                tick += 1
                verdicts = {index: Verdict(done[index], 0.5) for index in tracker.questions()}
                tracker.observe(ns(tick / 5), Prediction(verdicts, moving), {})
                yield verdicts, tracker.take_transitions(), tracker.status()
            continue
        if action == "lose":
            tracker.lose_sight("fault")
        elif action == "arm":
            tracker.arm(*arguments)
        elif action == "episode":
            tracker.start_episode(task)
        else:
            checkpoint, tracker = tracker.checkpoint(), Tracker(task, options, Thresholds())
            tracker.restore(checkpoint)
        yield None, tracker.take_transitions(), tracker.status()


@settings(max_examples=200)
@given(plans(), modes, scripts)
def test_a_stage_changes_only_on_unbroken_evidence(task, mode, script):
    for (earlier, _, _), (latest, events, _) in pairwise(perform(task, mode, script)):
        for event in events:
            if event.kind in (Kind.ADVANCE, Kind.REGRESS):
                wanted = float(event.kind is Kind.ADVANCE)
                index = task.index(event.stage)
                assert earlier[index].done == latest[index].done == wanted


@settings(max_examples=200)
@given(plans(), modes, scripts)
def test_no_event_is_repeated(task, mode, script):
    events = [event for _, new, _ in perform(task, mode, script) for event in new]
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    once = [
        (event.episode_id, event.attempt, event.kind, event.stage)
        for event in events
        if event.kind in (Kind.ADVANCE, Kind.REGRESS, Kind.TIMEOUT)
    ]
    assert len(set(once)) == len(once)


@settings(max_examples=200)
@given(plans(), modes, scripts)
def test_events_follow_the_plan(task, mode, script):
    for (_, _, before), (_, events, after) in pairwise(perform(task, mode, script)):
        assert 0 <= after.task_progress <= 1
        assert (after.state is State.UNKNOWN) == bool(after.reason and "waits" not in after.reason)
        for event in events:
            if event.kind is Kind.ADVANCE:
                assert event.stage == before.stage
                assert after.stage_index == before.stage_index + 1
            if event.kind is Kind.REGRESS:
                assert task.index(event.stage) in Cursor(task).at(before.stage_index).holding
                assert after.stage == event.stage


steps = st.sampled_from([0.1, 0.1, 0.1, 0.2, 0.0, -0.1, 3.0, -3.0])
readings = st.sampled_from([1.0, 1.0, 2.0, float("nan"), 1e6, None])


@given(st.lists(st.tuples(steps, readings), max_size=60))
def test_one_stream_gives_one_result_and_bad_data_never_advances(moments):
    def run():
        student, samples, time_s = ScriptedStudent(), [], 1000.0
        student.done = {"pick"}
        for step_s, arm in moments:
            time_s += step_s
            samples += [joints(time_s, arm=arm, hand=1)] if arm else []
            samples.append(frame(time_s))
        monitor = monitor_of(student, PLAN)
        monitor.start_episode("one")
        return list(monitor.run(samples))

    updates = run()
    assert updates == run()
    assert all(a.status.time_s <= b.status.time_s for a, b in pairwise(updates))
    for earlier, update in pairwise(updates):
        if any(event.kind is Kind.ADVANCE for event in update.transitions):
            assert earlier.decided
            assert update.decided
