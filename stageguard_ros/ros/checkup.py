"""Listens as the node would, for `stageguard doctor`."""

import os
import time
from collections.abc import Iterable, Iterator
from typing import Any

from rclpy.qos import ReliabilityPolicy

from stageguard_ros.core.errors import StageGuardError, TransientError
from stageguard_ros.core.perception.aligner import Aligner
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Observation, Sample
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.doctor import streams as checks
from stageguard_ros.doctor.findings import Finding, Level
from stageguard_ros.doctor.signals import check_signals
from stageguard_ros.ros.allocator import keep_large_blocks
from stageguard_ros.ros.command_node import command_node
from stageguard_ros.ros.monitor.inputs import Inputs
from stageguard_ros.ros.settings import NodeSettings
from stageguard_ros.sensors.intake import CAMERA_TYPES, JOINT_STATE

_DISCOVERY_S = 1.5
_SURVEY_S = 0.5


def check_robot(
    student: Student,
    robot: Robot,
    task: Task | None,
    settings: NodeSettings,
    namespace: str,
    seconds: float,
    rate_hz: float,
) -> Iterator[Finding]:
    keep_large_blocks()
    spec = student.spec
    aligner = Aligner(
        spec.cameras, spec.joint_names, robot, rate_hz, MonitorSettings.stale_s, spec.joints
    )

    def store(samples: Iterable[Sample]) -> None:
        for sample in samples:
            aligner.add(sample)

    def overhear(topic: str, stamp_ns: int) -> None:
        streams[topic].stamps_ns.append(stamp_ns)
        streams[topic].arrivals_ns.append(time.time_ns())

    with command_node(f"stageguard_doctor_{os.getpid()}", namespace) as (node, executor):
        inputs = Inputs(node, settings, spec, robot, store, lambda _: None, overhear)
        streams = {t: checks.Stream(t, n < len(spec.cameras)) for n, t in enumerate(inputs.topics)}
        time.sleep(_DISCOVERY_S)
        inputs.connect()
        node.create_timer(_SURVEY_S, inputs.connect)
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s:
            executor.spin_once(timeout_sec=0.1)
        findings = [f for s in streams.values() for f in _check(node, s, settings, rate_hz)]
        findings += [Finding("messages", Level.WARN, problem) for problem in inputs.unusable]
        findings += [Finding("topics", Level.FAIL, text) for text in [inputs.dispute] if text]
        inputs.disconnect()
    yield from findings
    yield from checks.check_clocks([*streams.values()])
    if all(each.level is Level.OK for each in findings if each.check == "topics"):
        yield _check_view(student, observation := aligner.poll())
        if observation and not observation.problem:
            yield from check_signals(observation, task, robot)


def _check(
    node: Any, stream: checks.Stream, settings: NodeSettings, rate_hz: float
) -> Iterator[Finding]:
    publishers = node.get_publishers_info_by_topic(stream.topic)
    stream.offers = [
        (each.topic_type, each.qos_profile.reliability == ReliabilityPolicy.RELIABLE)
        for each in publishers
    ]
    stream.nodes = [f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in publishers]
    usable = CAMERA_TYPES if stream.is_camera else (JOINT_STATE,)
    others = [
        name
        for name, kinds in node.get_topic_names_and_types()
        if set(kinds) & set(usable) and node.count_publishers(name)
    ]
    yield checks.check_topic(stream, usable, others)
    yield from checks.check_qos(stream, settings.reliability)
    if stream.is_camera:
        yield from checks.check_frames(stream, rate_hz)


def _check_view(student: Student, observation: Observation | None) -> Finding:
    try:
        if not observation:
            raise StageGuardError("the streams never overlap in time; check the clocks")
        StudentPredictor(student).look(observation)
    except TransientError:
        text = "the view is a little unlike the demonstrations; check where the cameras point"
        return Finding("view", Level.WARN, text)
    except StageGuardError as error:
        return Finding("view", Level.FAIL, str(error))
    return Finding("view", Level.OK, "the student can judge the latest frames and joints")
