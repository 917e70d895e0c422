import queue
import threading

import pytest

from stageguard_ros.core.events import Kind, State
from stageguard_ros.core.live import LiveMonitor
from support.scripted import PLAN, ScriptedStudent, monitor_of, ns, stream


class Rig:
    """A live monitor whose steady clock the test turns by hand."""

    def __init__(self):
        self.now_s = 0.0
        self.student = ScriptedStudent()
        self.updates = queue.SimpleQueue()
        monitor = monitor_of(self.student, PLAN, self.updates)
        self.live = LiveMonitor(monitor, 1.0, clock=lambda: self.now_s)
        self.live.start()

    def next(self):
        return self.updates.get(timeout=30)

    def hang(self):
        """Start an inference that lasts until the returned event is set."""
        entered, release = threading.Event(), threading.Event()
        self.student.during_inference = lambda: (entered.set(), release.wait(30))
        self.live.add(stream(1, 1.1))
        assert entered.wait(30)
        return release


@pytest.fixture
def rig():
    rig = Rig()
    yield rig
    rig.live.stop("over")


def test_silence_is_blind_by_the_steady_clock(rig):
    rig.live.add(stream(0, 0.1))
    assert rig.next().decided
    rig.live.stop("joined")  # Only so that the thread's bookkeeping is surely over.
    rig.next()
    rig.live.watch(lambda: "too early")
    assert rig.updates.empty()
    rig.now_s = 5.0
    rig.live.watch(lambda: "no camera")
    update = rig.next()
    assert (update.status.reason, update.taken_up_s) == ("no camera", 0.0)


def test_slow_inference_skips_to_the_newest_frame(rig):
    release = rig.hang()
    rig.live.add(stream(1.1, 2))
    release.set()
    assert [rig.next().status.stamp_ns for _ in range(2)] == [ns(1), ns(1.9)]


def test_hung_inference_is_blind_and_its_late_answer_is_dropped(rig):
    rig.live.add(stream(0.8, 0.9))
    rig.next()
    release = rig.hang()
    rig.now_s = 5.0
    rig.live.watch(lambda: "")
    assert [event.kind for event in rig.next().transitions] == [Kind.BLIND]
    rig.live.add(stream(1.4, 1.5))
    release.set()
    assert rig.next().status.stamp_ns == ns(1.4)


def test_inference_that_throws_is_unknown_and_the_thread_lives(rig):
    rig.student.during_inference = lambda: 1 / 0
    rig.live.add(stream(0, 0.1))
    assert "ZeroDivisionError" in rig.next().status.reason
    rig.student.during_inference = lambda: None
    rig.live.add(stream(0.2, 0.3))
    assert rig.next().status.state is State.TRACKING
