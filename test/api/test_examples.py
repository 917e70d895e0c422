"""The examples of docs/python.md. test_install.py runs the first one."""

import time
from types import SimpleNamespace

from stageguard_ros.api import StageMonitor
from support.examples import run_example
from support.stepping import LIGHTING


def test_the_commanded_example_stops_when_its_stage_is_done(loaded, capsys):
    run_example("commanded")
    assert capsys.readouterr().out == "idle True False\n"


def test_the_audit_example_finds_the_dropped_pot(loaded, capsys):
    run_example("audit_recording")
    assert capsys.readouterr().out == "stove_drop success ['dropped']\n"


def test_the_control_loop_acts_on_the_instruction_until_done(load, steps, stove_only, monkeypatch):
    monitor = load(task=stove_only(), background=True, stale_s=30)
    monkeypatch.setattr(StageMonitor, "load", lambda background: monitor)
    scenes, actions = steps[LIGHTING], []
    ticks = iter(range(3000))  # Only so that a broken test ends.

    def observe():
        time.sleep(0.02)
        next(ticks)
        return scenes[min(actions.count("turn on the stove") // 10, len(scenes) - 1)][:2]

    robot = SimpleNamespace(observe=observe, act=actions.append, hold=lambda: actions.append(""))
    run_example("control_loop")["run_task"](robot, lambda _images, _joints, prompt: prompt)
    assert (actions[0], set(actions)) == ("", {"", "turn on the stove"})
