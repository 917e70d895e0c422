"""Tries one back end on the shipped student and example. It prints a finding a line, as JSON."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict

import numpy as np
from PIL import Image

from stageguard_ros.audit.compatibility import rig_for
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Observation
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.doctor.findings import Finding, Level
from stageguard_ros.evaluation.clips import with_images
from stageguard_ros.evaluation.metrics import count_matches, f1
from stageguard_ros.files.folders import shipped
from stageguard_ros.files.labels_file import load_rows
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.backends.reference import deviations
from stageguard_ros.runtime.manifest import DECIDING
from stageguard_ros.runtime.monitor_factory import MonitorFactory

_EXAMPLE = "examples/stove_drop"
_TOLERANCE_S = 0.5
_TIMED_SIZE, _TIMED_MOMENTS = (640, 480), 50
_SETTINGS = MonitorSettings()


def try_backend(settings: BackendSettings) -> Iterator[Finding]:
    """Raises if it does not start."""
    factory, name = MonitorFactory("", "", Robot(), settings), settings.backend
    with closing(factory.student):
        backend = factory.student.backend
        found = deviations(backend, factory.bundle.with_graphs(DECIDING))
        worst = max(found, key=lambda each: each.error / each.allowed)
        yield Finding(
            name,
            Level.OK,
            f"{backend.description} reproduces the reference; at worst '{worst.output}' is off by "
            f"{worst.error:.2%}, of {worst.allowed:.0%} allowed",
        )
        yield from (Finding(name, Level.WARN, text) for text in backend.warnings)
        episode = find_episodes([shipped(_EXAMPLE)]).entries[0].episode
        observations = [*rig_for(factory.bundle, Robot()).watch(episode, _SETTINGS)]
        yield Finding(name, *_replay(factory, observations))
        yield Finding(name, *_time(factory, observations))


def _replay(factory: MonitorFactory, observations: Sequence[Observation]) -> tuple[Level, str]:
    (rows,) = load_rows(shipped(f"{_EXAMPLE}.labels.csv"), factory.task).values()
    true = Truth(factory.task, (row.label for row in rows)).transitions
    (monitor := factory.create(_SETTINGS)).start_episode(origin_ns=0)
    events = [event for update in monitor.run(observations) for event in update.transitions]
    said = ", ".join(f"{e.kind.value} {e.stage} at {e.time_s:.1f} s" for e in events) or "nothing"
    agreement = f1(count_matches(events, true, _TOLERANCE_S), (Kind.ADVANCE, Kind.REGRESS))
    if agreement == 1 and len(events) == len(true):
        return Level.OK, f"the example gives its {len(true)} transitions: {said}"
    return (
        Level.FAIL,
        f"the example has {len(true)} transitions, but gives {said}; use another back end",
    )


def _time(factory: MonitorFactory, observations: Sequence[Observation]) -> tuple[Level, str]:
    monitor, times_s = factory.create(_SETTINGS), []
    for each in [each for each in observations if not each.is_second_look][:_TIMED_MOMENTS]:
        images = ((f.camera, Image.fromarray(f.load()).resize(_TIMED_SIZE)) for f in each.frames)
        enlarged = with_images(each, [(camera, np.asarray(image)) for camera, image in images])
        started_s = time.perf_counter()
        monitor.step(enlarged)
        times_s.append(time.perf_counter() - started_s)
    median_s, longest_s = np.median(times_s), max(times_s[1:])  # The first one reads the plan.
    text = (
        f"a decision on two {_TIMED_SIZE[0]}x{_TIMED_SIZE[1]} cameras takes {1000 * median_s:.1f} "
        f"ms, and {1000 * longest_s:.1f} ms at most"
    )
    if median_s * _SETTINGS.rate_hz > 1:
        return Level.WARN, f"{text}; lower rate_hz, or choose a faster power mode"
    return Level.OK, text


def main() -> None:
    try:
        for finding in try_backend(BackendSettings(**json.loads(sys.argv[1]))):
            print(json.dumps(asdict(finding)), flush=True)
    except StageGuardError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
