"""The student's decision path, from image messages to the tracker's events. It needs no torch."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from benchmarks.footage import Moment, bgr_message
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent
from stageguard_ros.sensors.intake import Intake

Decide = Callable[[int], object]  # Decides on the moment with this number.

_STEP_NS = NS_PER_S // 5


class MonitorPath:
    """`steps_s` adds up the time in each of the student's steps."""

    def __init__(self, student: BundleStudent, bundle: Bundle, footage: Sequence[Moment]) -> None:
        self.steps_s: dict[str, float] = defaultdict(float)
        for step in ("prepare", "encode", "judge"):
            setattr(student, step, self._timed(step, getattr(student, step)))
        self._monitor = Monitor(
            StudentPredictor(student), bundle.task(), robot=bundle.manifest.robot
        )
        self._intake = Intake()
        self._now_ns = 0
        self._messages = [
            (
                SimpleNamespace(name=[*each.joints], position=[*each.joints.values()], effort=[]),
                {name: bgr_message(pixels) for name, pixels in each.images.items()},
            )
            for each in footage
        ]

    def __call__(self, number: int) -> object:
        self._now_ns += _STEP_NS
        sec, nanosec = divmod(self._now_ns, NS_PER_S)
        joints, images = self._messages[number]
        for message in (joints, *images.values()):
            message.header = SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec))
        samples = self._intake.joints("joints", joints, self._now_ns)
        for name, image in images.items():
            samples += self._intake.image(name, name, image, self._now_ns)
        (update,) = self._monitor.run(samples)
        if not update.decided:
            raise RuntimeError(f"no decision was made: {update.status.reason}")
        return update

    def _timed(self, step: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            started_s = time.perf_counter()
            result = function(*arguments)
            self.steps_s[step] += time.perf_counter() - started_s
            return result

        return timed
