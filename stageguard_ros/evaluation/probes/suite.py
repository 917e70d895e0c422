"""Each probe alters an episode so that a shortcut gives one answer and the task another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.samples import Observation, Pixels
from stageguard_ros.core.wording.resolver import Resolver
from stageguard_ros.evaluation.clips import Clip, with_images
from stageguard_ros.evaluation.metrics import count_matches, f1
from stageguard_ros.evaluation.predictors import Model
from stageguard_ros.evaluation.probes.distortions import blur, cover, relight, shift
from stageguard_ros.evaluation.replay import Run

_FREEZE_S = 10.0
_MOST_DRIFT = 0.05
_MOST_LEFT = 0.5  # Of the progress at the turn, once back at the start.
_LEAST_ABSTAINED = 0.95
_MOST_F1_LOST = 0.10
_AFTERMATH_S = 1.0

# For a bundle that knows one task. Training uses none of these words as a negative example.
_UNRELATED = ("unplug the charger", "fold the shirt", "pour the rice", "tighten the valve")


@dataclass(frozen=True)
class Trial:
    """`plain` is the run on the clip as it is. `success` is a clip with no failure, if any."""

    model: Model
    clip: Clip
    plain: Run
    other_task: Task
    success: Clip | None
    tolerance_s: float
    number: int

    def run(self, observations: Sequence[Observation]) -> Run:
        return self.model.run(self.clip.truth.task, observations, self.clip.settings)

    def completions(self) -> list[Label]:
        return [label for label in self.clip.truth.labels if label.outcome is Outcome.DONE]


@dataclass(frozen=True)
class Finding:
    passed: bool
    figure: float
    run: Run


@dataclass(frozen=True)
class Probe:
    """`apply` gives None where the recordings do not allow the probe."""

    key: str
    title: str
    figure: str
    apply: Callable[[Trial], Finding | None]
    beyond_training: bool = False  # Whether it goes further than training's augmentation does.


@dataclass
class Findings:
    """One model's. `examples` has each probe's times and progress in one episode."""

    examples: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    _results: dict[str, dict[str, tuple[bool, float]]] = field(default_factory=dict)

    def add(self, episode: str, trial: Trial, probes: Sequence[Probe]) -> None:
        for probe in probes:
            if found := probe.apply(trial):
                self._results.setdefault(probe.key, {})[episode] = bool(found.passed), found.figure
                self.examples.setdefault(probe.key, (found.run.times_s, found.run.progress))

    def to_dict(self) -> dict[str, Any]:
        return {
            probe.key: {
                "passed": (sum(passed for passed, _ in its.values()), len(its)),
                "mean": float(np.mean([figure for _, figure in its.values()])),
                "failed_in": [name for name, (passed, _) in its.items() if not passed],
                "beyond_training": probe.beyond_training,
            }
            for probe in PROBES
            if (its := self._results.get(probe.key))
        }


def other_task(task: Task, known: Sequence[Task], number: int) -> Task:
    """The same plan, in the words of stages that belong to other tasks.

    They are marked as read, so that the network is asked even words that it never learned.
    """
    own = {stage.wording for stage in Resolver(known).read(task).leaves}
    others = [[s.instruction for s in t.leaves if s.instruction not in own] for t in known]
    choices = [each for each in others if each] or [list(_UNRELATED)]
    words = choices[number % len(choices)]
    pairs = zip(task.leaves, cycle(words))
    stages = [Stage(stage.name, text, stage.name, read_as=text) for stage, text in pairs]
    return Task(task.name, task.instruction, tuple(stages))


def _middle_s(label: Label) -> float:
    return (label.start_s + label.end_s) / 2


def freeze(trial: Trial) -> Finding:
    completions = trial.completions()
    path = trial.clip.path(end_s=_middle_s(completions[trial.number % len(completions)]))
    run = trial.run(trial.clip.play(trial.clip.held(path, _FREEZE_S)))
    frozen = slice(len(path) - 1, None)
    drift = float(np.ptp(run.progress[frozen]))
    return Finding(drift < _MOST_DRIFT and all(run.decided[frozen]), drift, run)


def at_speed(speed: float, trial: Trial) -> Finding:
    """The events are dated by the frame on show, and compared with those at the usual speed."""
    path = trial.clip.held(trial.clip.path(speed), _AFTERMATH_S)
    run = trial.run(trial.clip.with_second_looks(path, speed))
    clock_s = run.times_s[0] + trial.clip.step_s * np.arange(len(path))
    events = [replace(e, time_s=float(np.interp(e.time_s, clock_s, path))) for e in run.events]
    counts = count_matches(events, trial.plain.events, trial.tolerance_s)
    agreement = f1(counts, (Kind.ADVANCE, Kind.REGRESS)) or 0.0
    return Finding(agreement == 1, agreement, run)


def rewind(trial: Trial) -> Finding:
    """It turns before the end, since a finished plan is no longer watched."""
    path = trial.clip.path(end_s=_middle_s(trial.completions()[-1]))
    back = trial.clip.held(path[::-1], _AFTERMATH_S)
    run = trial.run(trial.clip.play(np.concatenate([path, back])))
    left = float(run.progress[-1] / max(run.progress[len(path) - 1], 1e-6))
    return Finding(run.progress[len(path) - 1] > 0 and left <= _MOST_LEFT, left, run)


def other_instruction(trial: Trial) -> Finding:
    clip = trial.clip
    run = trial.model.run(trial.other_task, clip.play(clip.path()), clip.settings)
    return Finding(not run.completes, float(run.progress.max()), run)


def borrowed_joints(trial: Trial) -> Finding | None:
    """The video runs to the end of a failed attempt, or failing that, halfway through a stage.

    Meanwhile the joints of a success go through the same stages, and on past that one's end.
    """
    clip, success, truth = trial.clip, trial.success, trial.clip.truth
    if success is None or not any(each.joints for each in clip.observations):
        return None
    last = trial.completions()[-1]
    failures = [each for each in truth.labels if each.outcome is Outcome.FAILED]
    attempt = next(
        each
        for each in (*failures, replace(last, end_s=_middle_s(last)))
        if each not in failures
        or (
            truth.states(each.stage, each.start_s, each.end_s) == {False}
            and truth.cursor(each.start_s).name == each.stage
        )
    )
    twins = {label.stage: label for label in success.truth.labels}
    if attempt.stage not in twins:  # It is optional, and the success left it out.
        return None
    before = truth.task.precedence.before[truth.task.index(attempt.stage)]
    earlier = twins.keys() & {truth.task.leaves[index].name for index in before}
    done_s = {e.stage: e.end_s for e in trial.completions() if e.end_s <= attempt.start_s}
    knots = [(0.0, 0.0), *((done_s[name], twins[name].end_s) for name in earlier if name in done_s)]
    knots.append((attempt.end_s, twins[attempt.stage].end_s + _AFTERMATH_S))
    path = clip.path(end_s=attempt.end_s)
    ours_s, theirs_s = np.array(sorted(knots)).T
    pairs = zip(clip.play(path), success.play(np.interp(path, ours_s, theirs_s)), strict=True)
    run = trial.run([replace(a, joints=b.joints, problem=a.problem or b.problem) for a, b in pairs])
    advances = sum(
        e.kind is Kind.ADVANCE and e.leaf == attempt.stage and e.time_s >= attempt.start_s
        for e in run.events
    )
    return Finding(not advances, float(advances), run)


def covered(trial: Trial) -> Finding:
    clip, path = trial.clip, trial.clip.path()
    first = min(int(np.searchsorted(path, _middle_s(clip.truth.labels[0]))), len(path) - 1)
    played = clip.play(path)
    for step in (step for step in range(first, len(path)) if played[step].frames):
        images = {frame.camera: frame.load() for frame in played[step].frames}
        camera = [*images][trial.number % len(images)]
        images[camera] = cover(images[camera].shape, trial.number, step)
        played[step] = with_images(played[step], images.items())
    run = trial.run(played)
    abstained = float(np.mean(~run.decided[first:]))
    advanced = any(e.kind is Kind.ADVANCE and e.time_s >= path[first] for e in run.events)
    return Finding(abstained >= _LEAST_ABSTAINED and not advanced, abstained, run)


def distorted(distortion: Callable[[Any, Pixels], Pixels], level: object, trial: Trial) -> Finding:
    def shown(each: Observation) -> Observation:
        return with_images(each, ((f.camera, distortion(level, f.load())) for f in each.frames))

    clip = trial.clip
    run = trial.run([*map(shown, clip.play(clip.path()))])
    before, after = (
        f1(count_matches(each.events, clip.truth.course, trial.tolerance_s)) or 0.0
        for each in (trial.plain, run)
    )
    return Finding(before - after <= _MOST_F1_LOST + 1e-9, before - after, run)


# Each distortion at a level that training's augmentation covers, and at one that it does not.
LEVELS: dict[str, tuple[str, Callable[[Any, Pixels], Pixels], Any, Any]] = {
    "light": ("Dimmer, warmer light", relight, (0.8, 0.75, 0.68), (0.58, 0.52, 0.45)),
    "blur": ("Blur", blur, 0.008, 0.02),
    "shift": ("Camera shifted", shift, 0.04, 0.3),
}
PROBES = (
    Probe("freeze", "Robot frozen for 10 s", "drift of progress", freeze, beyond_training=True),
    Probe("half", "Half speed", "F1 against the usual speed", partial(at_speed, 0.5)),
    Probe("double", "Double speed", "F1 against the usual speed", partial(at_speed, 2.0)),
    Probe("rewind", "Rewound", "share of progress left", rewind),
    Probe("instruction", "Another task's instruction", "highest progress", other_instruction),
    Probe("joints", "Joints from a success, video from a failure", "advances", borrowed_joints),
    Probe("covered", "Camera covered", "share abstained", covered, beyond_training=True),
    *(
        Probe(key + end, title + note, "F1 lost", partial(distorted, how, level), bool(end))
        for key, (title, how, mild, strong) in LEVELS.items()
        for end, note, level in (("", "", mild), ("_strong", ", strong", strong))
    ),
)
