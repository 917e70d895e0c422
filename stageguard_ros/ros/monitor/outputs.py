"""The node's publishers."""

import time
from collections.abc import Iterable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from stageguard_ros.core.events import Transition, Update
from stageguard_ros.core.explanations import Explanation
from stageguard_ros.core.wire import explanation_fields, progress_fields, transition_fields
from stageguard_ros.files.journal import TRANSITIONS_KEPT
from stageguard_ros.msg import Checks
from stageguard_ros.msg import Explanation as ExplanationMessage
from stageguard_ros.msg import Progress as ProgressMessage
from stageguard_ros.msg import Transition as TransitionMessage
from stageguard_ros.ros.conversions import to_header
from stageguard_ros.ros.monitor.checks import ANSWERS, why_unknown

TRANSITION_QOS = QoSProfile(depth=TRANSITIONS_KEPT, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.latest: Update | None = None
        self._published_s = 0.0
        self._logged = ("", 0.0)
        self._transitions = node.create_publisher(TransitionMessage, "~/transition", TRANSITION_QOS)
        self._progress = node.create_publisher(ProgressMessage, "~/progress", 10)
        self._checks = node.create_publisher(Checks, "~/checks", 1)
        self._explanations = node.create_publisher(
            ExplanationMessage, "~/explanation", TRANSITION_QOS
        )

    @property
    def quiet_s(self) -> float:
        return time.monotonic() - self._published_s

    def publish_progress(self, update: Update) -> None:
        age_s = time.monotonic() - update.taken_up_s
        traits = update.prediction.traits if update.prediction else {}
        fields = progress_fields(update.status, update.decided, age_s, traits)
        self._progress.publish(ProgressMessage(header=to_header(update.status.stamp_ns), **fields))
        self.latest, self._published_s = update, time.monotonic()
        # A reason may change with every frame, so the log gets one a second at most.
        reason, (logged, logged_s) = update.status.reason, self._logged
        if reason and reason != logged and self._published_s - logged_s > 1:
            self._node.get_logger().warning(f"{update.status.state.value.title()}: {reason}")
            self._logged = reason, self._published_s

    def publish_checks(self, update: Update) -> None:
        if checks := update.checks:
            message = Checks(
                header=to_header(update.status.stamp_ns),
                data_age_s=time.monotonic() - update.taken_up_s,
                stages=[*checks],
                answers=[ANSWERS[answer] for answer in checks.values()],
                reasons=[why_unknown(update, s) if checks[s] is None else "" for s in checks],
            )
            self._checks.publish(message)

    def publish_transitions(self, transitions: Iterable[Transition]) -> None:
        for event in transitions:
            header = to_header(event.stamp_ns)
            self._transitions.publish(TransitionMessage(header=header, **transition_fields(event)))
            self._node.get_logger().info(event.describe())

    def publish_explanation(self, event: Transition, explanation: Explanation) -> None:
        fields = explanation_fields(event, explanation)
        self._explanations.publish(ExplanationMessage(header=to_header(event.stamp_ns), **fields))

    def close(self) -> None:
        for publisher in (self._transitions, self._progress, self._checks, self._explanations):
            self._node.destroy_publisher(publisher)
