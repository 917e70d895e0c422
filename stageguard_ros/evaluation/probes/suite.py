"""Each probe alters an episode so that a shortcut gives one answer and the task another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Observation, Pixels
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.metrics import REGRESS_TOLERANCE_S, count_transitions, transition_f1
from stageguard_ros.evaluation.predictors import Contender, Run
from stageguard_ros.evaluation.probes import distortions
from stageguard_ros.evaluation.statistics import match

_FREEZE_S = 10.0
_MOST_DRIFT = 0.05
_MOST_LEFT = 0.5  # Of the progress at the turn, once back at the start.
_LEAST_ABSTAINED = 0.95
_MOST_F1_LOST = 0.10
_AFTERMATH_S = 1.0


@dataclass(frozen=True)
class Trial:
    """`plain` is the run on the clip as it is. `success` is a clip with no failure, if any."""

    contender: Contender
    clip: Clip
    plain: Run
    other_task: Task
    success: Clip | None
    tolerance_s: float
    number: int

    def run(self, observations: Sequence[Observation]) -> Run:
        return Run.of(self.contender, self.clip.truth.task, observations)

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


def _middle_s(label: Label) -> float:
    return (label.start_s + label.end_s) / 2


def freeze(trial: Trial) -> Finding:
    completions = trial.completions()
    path = trial.clip.path(end_s=_middle_s(completions[trial.number % len(completions)]))
    run = trial.run(trial.clip.play(trial.clip.held(path, _FREEZE_S)))
    frozen = slice(len(path) - 1, None)
    drift = float(np.ptp(run.progress[frozen]))
    return Finding(drift < _MOST_DRIFT and all(m.view for m in run.moments[frozen]), drift, run)


def at_speed(speed: float, trial: Trial) -> Finding:
    """The events are dated by the frame on show, and compared with those at the usual speed."""
    path = trial.clip.held(trial.clip.path(speed), _AFTERMATH_S)
    run = trial.run(trial.clip.play(path))
    clock_s = [moment.time_s for moment in run.moments]
    events = [replace(e, time_s=float(np.interp(e.time_s, clock_s, path))) for e in run.events]
    found = match(events, trial.plain.events, Kind.ADVANCE, trial.tolerance_s)
    found += match(events, trial.plain.events, Kind.REGRESS, REGRESS_TOLERANCE_S)
    return Finding(found.f1 == 1, found.f1 or 0.0, run)


def rewind(trial: Trial) -> Finding:
    """It turns before the end, since a finished plan is no longer watched."""
    path = trial.clip.path(end_s=_middle_s(trial.completions()[-1]))
    back = trial.clip.held(path[::-1], _AFTERMATH_S)
    run = trial.run(trial.clip.play(np.concatenate([path, back])))
    left = float(run.progress[-1] / max(run.progress[len(path) - 1], 1e-6))
    return Finding(run.progress[len(path) - 1] > 0 and left <= _MOST_LEFT, left, run)


def other_instruction(trial: Trial) -> Finding:
    run = Run.of(trial.contender, trial.other_task, trial.clip.play(trial.clip.path()))
    return Finding(not run.completes, float(run.progress.max()), run)


def borrowed_joints(trial: Trial) -> Finding | None:
    """The video runs to the end of a failed attempt, or failing that, halfway through a stage.

    Meanwhile the joints of a success go through the same stages, and on past that one's end.
    """
    clip, success, truth = trial.clip, trial.success, trial.clip.truth
    if success is None or not clip.rig.joints:
        return None
    last = trial.completions()[-1]
    failures = [each for each in truth.labels if each.outcome is Outcome.FAILED]
    attempt = next(
        each
        for each in (*failures, replace(last, end_s=_middle_s(last)))
        if each not in failures
        or (
            truth.states(each.stage, each.start_s, each.end_s) == {False}
            and truth.position(each.start_s) == truth.task.index(each.stage)
        )
    )
    twins = {label.stage: label for label in success.truth.labels}
    earlier = [s.name for s in truth.task.leaves[: truth.task.index(attempt.stage)]]
    done_s = {e.stage: e.end_s for e in trial.completions() if e.end_s <= attempt.start_s}
    knots = [(0.0, 0.0), *((done_s[name], twins[name].end_s) for name in earlier if name in done_s)]
    knots.append((attempt.end_s, twins[attempt.stage].end_s + _AFTERMATH_S))
    path = clip.path(end_s=attempt.end_s)
    ours_s, theirs_s = np.array(sorted(knots)).T
    joints = success.joints_at(np.interp(path, ours_s, theirs_s))
    run = trial.run(clip.observations(clip.images_at(path), joints))
    advances = sum(
        e.kind is Kind.ADVANCE and e.stage == attempt.stage and e.time_s >= attempt.start_s
        for e in run.events
    )
    return Finding(not advances, float(advances), run)


def covered(trial: Trial) -> Finding:
    clip, path = trial.clip, trial.clip.path()
    first = int(np.searchsorted(path, _middle_s(clip.truth.labels[0])))
    images, camera = clip.images_at(path), trial.number % len(clip.rig.cameras)
    for step in range(first, len(path)):
        images[step, camera] = distortions.cover(images.shape[2:], trial.number, step)
    run = trial.run(clip.observations(images, clip.joints_at(path)))
    abstained = float(np.mean([moment.view is None for moment in run.moments[first:]]))
    advanced = any(e.kind is Kind.ADVANCE and e.time_s >= path[first] for e in run.events)
    return Finding(abstained >= _LEAST_ABSTAINED and not advanced, abstained, run)


def distorted(distortion: Callable[[Pixels], Pixels], trial: Trial) -> Finding:
    clip, path = trial.clip, trial.clip.path()
    images = (np.stack([*map(distortion, views)]) for views in clip.images_at(path))
    run = trial.run(clip.observations(images, clip.joints_at(path)))
    before, after = (
        transition_f1(count_transitions(clip.truth, each.events, trial.tolerance_s))
        for each in (trial.plain, run)
    )
    return Finding(before - after <= _MOST_F1_LOST + 1e-9, before - after, run)


PROBES = (
    Probe("freeze", "Robot frozen for 10 s", "drift of progress", freeze),
    Probe("half", "Half speed", "F1 against the usual speed", partial(at_speed, 0.5)),
    Probe("double", "Double speed", "F1 against the usual speed", partial(at_speed, 2.0)),
    Probe("rewind", "Rewound", "share of progress left", rewind),
    Probe("instruction", "Another task's instruction", "highest progress", other_instruction),
    Probe("joints", "Joints from a success, video from a failure", "advances", borrowed_joints),
    Probe("covered", "Camera covered", "share abstained", covered),
    Probe("light", "Dimmer, warmer light", "F1 lost", partial(distorted, distortions.relight)),
    Probe("blur", "Blur", "F1 lost", partial(distorted, distortions.blur)),
    Probe("shift", "Camera shifted", "F1 lost", partial(distorted, distortions.shift)),
)
