"""Joint traces whose units are known, at 10 Hz."""

import numpy as np

from stageguard_ros.core.robot import Robot
from stageguard_ros.labelling.signals import Signals
from stageguard_ros.labelling.tracks import measure_tracks

# Down, close, up and across, open, up.
PICK_AND_PLACE = {
    "x": [(0, 0), (4, 0), (6, 2), (9, 2)],
    "z": [(0, 2), (2, 0), (3, 0), (4, 1), (7, 1), (8, 2), (9, 2)],
    "gripper": [(0, 1), (2.3, 1), (2.7, 0), (6.3, 0), (6.7, 1), (9, 1)],
}


def signals(joints, seed=0):
    """`joints` gives each one's (time, value) corners."""
    times = np.arange(round(10 * max(its[-1][0] for its in joints.values())) + 1) / 10
    noise = np.random.default_rng(seed).normal(0, 0.002, (len(joints), len(times)))
    series = {
        name: np.interp(times, *zip(*corners, strict=True)) + jitter
        for (name, corners), jitter in zip(joints.items(), noise, strict=True)
    }
    return Signals(times, series, np.empty((len(times), 0)))


def tracks(*episodes, **robot):
    return measure_tracks([signals(each) for each in episodes], Robot.from_dict(robot))
