"""A demonstration as training holds it, and the input spec measured on a set of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.perception.angles import on_one_turn
from stageguard_ros.core.perception.inputs import (
    RANGE_MARGIN,
    InputSpec,
    JointSpec,
    is_grey,
    sharpest_edge,
)
from stageguard_ros.core.plan.labels import Outcome, Truth
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import NS_PER_S, Floats, Observation, Pixels
from stageguard_ros.labelling.signals import Signals
from stageguard_ros.runtime.done_frames import DoneFrames


@dataclass(frozen=True)
class Demonstration:
    """Arrays with a row for each moment.

    `patches` is [moment, view, camera, patch, feature], and `scenes` their `scene_statistics`.
    `effects` is what splicing did to each label, as [moment, view, camera, stage].
    `changed` and `before_and_after` are each camera's `Splicer.summary`, and `held` the cells in
    which it sees a held object, if no camera is fixed.
    Where the labels were inferred, `unsure` marks the [moment, stage] not to learn from.
    `readings` has the signals that the task's conditions use, with NaN where they are unknown.
    """

    truth: Truth
    times_s: NDArray[np.float64]
    joints: Floats
    thumbnails: Pixels
    patches: NDArray[np.float16]
    example_images: Pixels
    scenes: Floats
    effects: NDArray[np.uint8]
    fixed_cameras: NDArray[np.bool_]
    changed: NDArray[np.bool_]
    before_and_after: Pixels
    held: NDArray[np.bool_]
    done_frames: DoneFrames
    unsure: NDArray[np.bool_] | None = None
    readings: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)

    def poses(self, spec: InputSpec) -> Floats:
        moments = zip(self.joints, self.thumbnails, strict=True)
        return np.stack([spec.pose(joints, images) for joints, images in moments])

    def observations(self, joints: Sequence[str]) -> list[Observation]:
        """Without their frames."""
        return [
            Observation(
                round(time_s * NS_PER_S),
                joints=dict(zip(joints, row, strict=True)),
                signals={k: float(v[n]) for k, v in self.readings.items() if not np.isnan(v[n])},
            )
            for n, (time_s, row) in enumerate(zip(self.times_s, self.joints.tolist(), strict=True))
        ]

    def signals(self, joints: Sequence[str]) -> Signals:
        columns = dict(zip(joints, self.joints.T.astype(float), strict=True))
        view = self.thumbnails.reshape(len(self.times_s), -1).astype(float)
        return Signals(self.times_s, columns, view)


def fixed_cameras(demonstrations: Sequence[Demonstration]) -> NDArray[np.bool_]:
    return np.asarray(np.mean([each.fixed_cameras for each in demonstrations], axis=0) > 0.5)


def roaming_cameras(demonstrations: Sequence[Demonstration]) -> NDArray[np.bool_]:
    """Those that move, on a robot that also has a fixed one."""
    fixed = fixed_cameras(demonstrations)
    return np.asarray(~fixed & fixed.any())


def with_joints_on_one_turn(
    demonstrations: Sequence[Demonstration], joints: Sequence[str], robot: Robot
) -> list[Demonstration]:
    times_s = [each.times_s for each in demonstrations]
    shifted = on_one_turn([each.joints for each in demonstrations], times_s, joints, robot)
    return [replace(each, joints=its) for each, its in zip(demonstrations, shifted, strict=True)]


def measure_inputs(
    demonstrations: Sequence[Demonstration],
    cameras: Sequence[str],
    joints: Sequence[str],
    robot: Robot,
) -> InputSpec:
    readings = np.concatenate([demonstration.joints for demonstration in demonstrations])
    in_colour = [
        camera
        for index, camera in enumerate(cameras)
        if not any(is_grey(d.thumbnails[:, index]) for d in demonstrations)
    ]
    levels = np.concatenate([d.thumbnails.mean(axis=(2, 3, 4)) for d in demonstrations])
    edges = [[*map(sharpest_edge, moment)] for d in demonstrations for moment in d.thumbnails]
    spec = InputSpec(
        tuple(cameras),
        _measure_joints(readings, joints, robot),
        colour_cameras=tuple(in_colour),
        darkest=tuple(np.percentile(levels, 1, axis=0).round(1).tolist()),
        plainest=tuple(np.percentile(edges, 1, axis=0).round(1).tolist()),
        has_fixed_camera=bool(fixed_cameras(demonstrations).any()),
    )
    steps = np.concatenate([np.diff(d.poses(spec), axis=0) for d in demonstrations])
    spans_s = np.concatenate([np.diff(d.times_s) for d in demonstrations])
    speeds = np.linalg.norm(steps, axis=1) / spans_s
    if not speeds.any():
        raise StageGuardError(
            f"the {'joints' if joints else 'images'} never change in these demonstrations; "
            "choose other topics or columns in a robot file"
        )
    moving = speeds[speeds > 0.1 * np.percentile(speeds, 90)]
    return replace(spec, typical_speed=float(np.median(moving)))


def step_lengths(poses: Floats) -> Floats:
    """The travel that led to each pose."""
    return np.asarray(np.linalg.norm(np.diff(poses, axis=0, prepend=poses[:1]), axis=1))


def with_stage_travel(spec: InputSpec, demonstrations: Sequence[Demonstration]) -> InputSpec:
    """From the end of the label before, since a monitor knows that and not when a skill starts."""
    travels = defaultdict(list)
    for each in demonstrations:
        travel, task = step_lengths(each.poses(spec)).cumsum(), each.truth.task
        labels = each.truth.labels
        for label in (label for label in labels if label.outcome is Outcome.DONE):
            ends_s = [other.end_s for other in labels if other.end_s <= label.start_s]
            span_s = max(ends_s, default=label.start_s), label.end_s
            start, end = np.interp(span_s, each.times_s, travel)
            travels[task.leaves[task.index(label.stage)].instruction].append(end - start)
    usual = {text: round(float(np.median(its)), 3) for text, its in travels.items()}
    known = dict(spec.stage_travel) | {text: each for text, each in usual.items() if each > 0}
    return replace(spec, stage_travel=tuple(known.items()))


def _measure_joints(readings: Floats, names: Sequence[str], robot: Robot) -> tuple[JointSpec, ...]:
    if not names:
        return ()
    is_arm = np.array([name not in robot.grippers for name in names])
    spread, low, high = readings.std(axis=0), readings.min(axis=0), readings.max(axis=0)
    # A joint that the demonstrations hardly move must not have its noise magnified, and must not
    # be refused for a modest movement. Only a wrong unit or mapping should fall out of range.
    least_scale = max(0.5 * float(spread[is_arm].mean()) if is_arm.any() else 0.0, 1e-6)
    margin = RANGE_MARGIN * float((high - low)[is_arm].max(initial=1e-3))
    return tuple(
        JointSpec(n, float(low[i]) - margin, float(high[i]) + margin, max(float(s), least_scale))
        if is_arm[i]
        else JointSpec(n, -0.5, 1.5, 0.5, is_gripper=True)
        for i, (n, s) in enumerate(zip(names, spread, strict=True))
    )


def widened(spec: InputSpec, measured: InputSpec) -> InputSpec:
    """`spec`, whose scales a student depends on, accepting also what was `measured` since."""
    joints = zip(spec.joints, measured.joints, strict=True)
    return replace(
        spec,
        joints=tuple(
            replace(a, low=min(a.low, b.low), high=max(a.high, b.high)) for a, b in joints
        ),
        colour_cameras=tuple(c for c in spec.colour_cameras if c in measured.colour_cameras),
        darkest=tuple(map(min, spec.darkest, measured.darkest)),
        plainest=tuple(map(min, spec.plainest, measured.plainest)),
        has_fixed_camera=measured.has_fixed_camera,
    )
