"""A run of one task: the robot, whichever skill it was last told to run, and the faults."""

import io
from collections.abc import Sequence
from itertools import islice

import numpy as np
from PIL import Image

from benchmarks.simulation.faults import FAILURES, Fault, Injection
from benchmarks.simulation.history import Attempt, History
from benchmarks.simulation.plans import Action, Plan, Step
from benchmarks.simulation.rig import CAMERAS, CONTROL_HZ, IMAGE_SIDE, JPEG_QUALITY
from benchmarks.simulation.scene import Scene
from benchmarks.simulation.skills import Skills
from benchmarks.simulation.truth import Referee

_DURATIONS_S = {Fault.PAUSE: (6.0, 9.0), Fault.COVERED: (2.0, 4.0), Fault.MOVED: (0.0, 0.0)}
_PREPARING_STEPS = 12 * CONTROL_HZ  # For each skill, which rests once it has ended.


class World:
    """`seeds` settle everything random, so two switchers meet the same scene and faults.

    The steps that are `already_done` are performed before the run, and the arm then goes home.
    """

    def __init__(
        self,
        scene: Scene,
        plan: Plan,
        seeds: Sequence[int],
        faults: Sequence[Injection],
        already_done: Sequence[Step] = (),
    ) -> None:
        rng = np.random.default_rng([plan.number, *seeds])
        scene.reset(int(rng.integers(2**31)))
        if already_done:
            skills = Skills(scene, rng, [], self._strike)
            for step in already_done:
                for action in islice(skills.run(step), _PREPARING_STEPS):
                    scene.step(action)
            scene.send_arm_home()
        self.scene = scene
        self.plan = plan
        self._pending = list(faults)
        self._delays_s = {each: rng.uniform(0.8, 2.5) for each in faults}
        self._lengths_s = {f: rng.uniform(*bounds) for f, bounds in _DURATIONS_S.items()}
        self._covered = str(rng.choice(list(CAMERAS)))
        self._cover = rng.uniform(10, 200, 3) + rng.normal(0, 3, (IMAGE_SIDE, IMAGE_SIDE, 3))
        self._due_s: dict[Injection, float] = {}
        self._until_s = dict.fromkeys(_DURATIONS_S, 0.0)
        self._skills = Skills(scene, rng, self._pending, self._strike)
        self._actions = self._skills.arm.rest()
        self._paused = self._skills.arm.wait(0, 0)
        self._referee = Referee(scene, plan)
        self.history = History(self._referee.holds)
        self._look()

    @property
    def steps(self) -> int:
        return len(self.history.holds) - 1

    @property
    def time_s(self) -> float:
        return self.steps / CONTROL_HZ

    def start(self, stage: str) -> None:
        self.stop()
        self.history.attempts.append(Attempt(stage, self.time_s))
        self._actions = self._skills.run(self.plan.steps[self.plan.task.index(stage)])
        for each in self._pending:
            if each.stage == stage and each.fault in (Fault.PAUSE, Fault.COVERED):
                self._due_s.setdefault(each, self.time_s + self._delays_s[each])

    def stop(self) -> None:
        if (attempts := self.history.attempts) and attempts[-1].end_s is None:
            attempts[-1].end_s = self.time_s
            self._actions = self._skills.arm.rest()

    def step(self) -> None:
        self._disturb()
        action = next(self._paused, None)
        self.scene.step(next(self._actions) if action is None else action)
        self._look()

    def photograph(self, camera: str) -> bytes:
        is_covered = camera == self._covered and self.time_s < self._until_s[Fault.COVERED]
        pixels = (
            self._cover.clip(0, 255).astype(np.uint8) if is_covered else self.scene.render(camera)
        )
        Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
        return jpeg.getvalue()

    def _look(self) -> None:
        self._referee.look()
        self.history.joints.append(self.scene.joints().round(5).tolist())

    def _disturb(self) -> None:
        for each in list(self._pending):
            holds = self.history.holds[-1][self.plan.task.index(each.stage)]
            if each.fault is Fault.MOVED and holds:
                delay_s = 0.2 + self._delays_s[each]
                if self.plan.steps[-1].action is Action.CLOSE:  # No skill opens the drawer again.
                    delay_s = min(delay_s, 1.0)
                self._due_s.setdefault(each, self.time_s + delay_s)
            if self.time_s >= self._due_s.get(each, np.inf):
                self._strike(each)

    def _strike(self, each: Injection) -> None:
        self._pending.remove(each)
        self.history.struck.append((self.time_s, each.fault.value))
        if each.fault in FAILURES:
            self.history.attempts[-1].fault = each.fault.value
            return
        length_s = self._lengths_s[each.fault]
        self._until_s[each.fault] = self.time_s + length_s
        if each.fault is Fault.PAUSE:
            self._paused = self._skills.arm.wait(length_s, self._skills.arm.grip)
        elif each.fault is Fault.MOVED:
            self._undo(each.stage)

    def _undo(self, stage: str) -> None:
        step = self.plan.steps[self.plan.task.index(stage)]
        if step.action is Action.TURN_ON:
            self.scene.turn_off(step.thing)
        else:
            home = self.scene.home(step.thing)
            self.scene.put_back(step.thing, self._skills.free_spot(step.thing, home, 0, 0.03))
