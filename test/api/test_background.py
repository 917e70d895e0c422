"""Inference on a thread. The tests hold it at a gate, so that none depends on its speed."""

import os
import subprocess
import sys
import threading
import time
from queue import SimpleQueue

import numpy as np
import pytest

from stageguard_ros.core.monitor import Monitor
from support.example import ROOT
from support.stepping import LIGHTING, LIT, held

PATIENCE_S = 60  # Only so that a broken test ends.


class Gate:
    def __init__(self, monkeypatch):
        self.is_open, self.error = threading.Event(), None
        self._reached, self._passed = SimpleQueue(), SimpleQueue()
        self.is_open.set()
        self._monkeypatch = monkeypatch

    def guard(self, student):
        prepare, step = student.prepare, Monitor.step

        def guarded(frame):
            if not self.is_open.is_set():
                self._reached.put(None)
                assert self.is_open.wait(PATIENCE_S)
            if self.error:
                raise self.error
            return prepare(frame)

        def counted(*arguments, **keywords):
            try:
                return step(*arguments, **keywords)
            finally:
                self._passed.put(None)

        student.prepare = guarded
        self._monkeypatch.setattr(Monitor, "step", counted)

    def hold(self, monitor, step):
        """Gives a step whose inference begins, and hangs."""
        self.is_open.clear()
        update = monitor.step(*step)
        self._reached.get(timeout=PATIENCE_S)
        return update

    def release(self):
        self.is_open.set()
        self._passed.get(timeout=PATIENCE_S)

    def decide(self, monitor, steps):
        """The transitions that these steps return, each before its own decision."""
        transitions = []
        for step in steps:
            transitions += self.hold(monitor, step).transitions
            self.release()
        return transitions


@pytest.fixture
def gate(load, loaded, monkeypatch):
    gate = Gate(monkeypatch)
    gate.guard(loaded)
    yield gate
    gate.is_open.set()


def until_lit(steps):
    """The steps of which the last one's decision is the stove's advance."""
    return steps[LIGHTING.start : 24]


def test_the_caller_may_reuse_its_buffers_and_gets_each_transition_once(load, gate, steps):
    monitor, transitions = load(background=True, stale_s=30), []
    buffers = {camera: np.empty_like(rgb) for camera, rgb in steps[0].images.items()}
    for images, joints, time_s in steps[LIGHTING]:
        for camera, buffer in buffers.items():
            buffer[:] = images[camera]
        transitions += gate.hold(monitor, (buffers, joints, time_s)).transitions
        for buffer in buffers.values():
            buffer.fill(0)
        gate.release()
        monitor.check("pick_pot")
    assert [(t.time_s, t.kind, t.stage) for t in transitions] == [(0.6, "advance", "turn_on_stove")]
    assert monitor.check("turn_on_stove")


@pytest.mark.parametrize("command", [lambda m: m.reset(), lambda m: m.arm("light")])
def test_a_command_returns_the_transitions_before_it_and_no_step_does(
    load, gate, steps, stove_only, command
):
    monitor = load(task=stove_only(), background=True, stale_s=30)
    assert gate.decide(monitor, until_lit(steps)) == []
    assert [transition.kind for transition in command(monitor)] == ["advance"]
    update = gate.hold(monitor, steps[LIT])
    assert (update.transitions, update.finished, update.stage) == ((), False, "light")


@pytest.mark.parametrize("command", [lambda m: m.reset(), lambda m: m.arm("light")])
def test_a_decision_that_a_command_overtakes_is_thrown_away(load, gate, steps, stove_only, command):
    monitor = load(task=stove_only(), background=True, stale_s=30)
    *before, deciding = until_lit(steps)
    gate.decide(monitor, before)
    gate.hold(monitor, deciding)
    assert command(monitor) == ()
    gate.release()
    update = gate.hold(monitor, steps[LIT])
    assert (update.transitions, update.finished) == ((), False)


def test_an_inference_that_hangs_makes_it_blind_and_its_verdict_is_dropped(load, gate, steps):
    monitor = load(background=True, stale_s=0.1)
    *before, deciding = until_lit(steps)
    gate.decide(monitor, before)
    gate.hold(monitor, deciding)
    time.sleep(0.35)
    assert monitor.check("place_pot") is None
    update = monitor.step(*deciding)
    assert (update.state, update.transitions[-1].kind) == ("unknown", "blind")
    assert "inference has taken over" in update.reason
    gate.release()
    assert monitor.step(*deciding).stage == "turn_on_stove"


def test_a_finished_plan_is_unknown_while_inference_hangs(load, gate, steps, stove_only):
    monitor = load(task=stove_only(), background=True, stale_s=30)
    gate.decide(monitor, until_lit(steps))
    assert gate.hold(monitor, steps[LIT]).finished
    update = monitor.step(*steps[LIT]._replace(time_s=40))
    assert (update.finished, update.state, monitor.check("light")) == (False, "unknown", None)


def test_an_inference_that_fails_makes_it_blind_until_one_works(load, gate, steps):
    monitor, still = load(background=True, stale_s=30), held(steps[0], 0.8)
    gate.decide(monitor, still[:1])
    gate.error = RuntimeError("out of memory")
    gate.decide(monitor, still[1:2])
    update, gate.error = gate.hold(monitor, still[2]), None
    assert (update.state, "out of memory" in update.reason) == ("unknown", True)
    gate.release()
    later = gate.hold(monitor, still[3])
    assert [t.kind for t in (*update.transitions, *later.transitions)] == ["blind", "sighted"]
    assert later.state == "tracking"


def test_its_thread_gives_way_to_the_callers_and_ends_on_closing(load):
    before = set(threading.enumerate())
    with load(background=True):
        (thread,) = set(threading.enumerate()) - before
        policies = [os.sched_getscheduler(each) for each in (thread.native_id, 0)]
    assert policies == [os.SCHED_BATCH, os.SCHED_OTHER]
    assert not thread.is_alive()


def test_a_program_that_never_closes_it_exits_cleanly_in_mid_inference(bundle):
    program = """
import atexit, sys, threading
from stageguard_ros.api import StageMonitor, example_recording
atexit.register(lambda: print("inference" in [thread.name for thread in threading.enumerate()]))
monitor = StageMonitor.load(sys.argv[1], background=True)
monitor.step(*next(monitor.read(example_recording())))
"""
    done = subprocess.run(
        [sys.executable, "-c", program, bundle.folder], cwd=ROOT, stdout=subprocess.PIPE
    )
    assert (done.returncode, done.stdout) == (0, b"False\n")
