"""Short parts of the example recording, with plans to match, for the wrappers' tests."""

import runpy
import sys
from functools import cache

import numpy as np
import yaml

from examples.python.replay_env import example_steps
from support.example import ROOT

EXAMPLES = ROOT / "examples" / "python"
RATE_HZ = 5
LIGHT, PICK, PLACE = "turn on the stove", "pick up the moka pot", "put the moka pot on the stove"
LIGHTING_S = 3.2, 5.6  # The stove is lit at about 4.5 s.
DROPPING_S = 9.6, 15.6  # The pot is lifted at about 11 s, and dropped at about 13 s.

_steps = cache(example_steps)


def steps_between(start_s, end_s, covered_s=(0, 0)):
    """Both cameras are black during `covered_s`."""
    return [
        step._replace(images={name: np.zeros_like(rgb) for name, rgb in step.images.items()})
        if covered_s[0] <= step.time_s < covered_s[1]
        else step
        for step in _steps()[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)]
    ]


def task_file(folder, conditions=None, **instructions):
    stages = [{"name": name, "instruction": words} for name, words in instructions.items()]
    if conditions:
        stages[-1]["conditions"] = conditions
    path = folder / "task.yaml"
    path.write_text(yaml.safe_dump({"name": "part", "instruction": "cook", "stages": stages}))
    return path


def run_example(name, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def import_without(framework, wrapper, monkeypatch):
    monkeypatch.setitem(sys.modules, framework, None)
    runpy.run_path(str(ROOT / "stageguard_ros" / "integrations" / f"{wrapper}.py"))
