"""The node's publishers. A transition is journalled before anyone hears of it."""

from __future__ import annotations

import time
from collections.abc import Iterable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from stageguard_ros.core.events import Status, Transition, Update
from stageguard_ros.core.explanations import Explanation
from stageguard_ros.core.tracking.tracker import Checkpoint
from stageguard_ros.files.journal import TRANSITIONS_KEPT, Journal
from stageguard_ros.msg import Explanation as ExplanationMessage
from stageguard_ros.msg import Progress as ProgressMessage
from stageguard_ros.msg import Transition as TransitionMessage
from stageguard_ros.ros.monitor.conversions import (
    explanation_message,
    progress_message,
    transition_message,
)

TRANSITION_QOS = QoSProfile(depth=TRANSITIONS_KEPT, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Outputs:
    def __init__(self, node: Node, journal: Journal) -> None:
        self._node = node
        self._journal = journal
        self.journal_error = ""
        self.status: Status | None = None
        self._published_s = 0.0
        self._logged = ("", 0.0)
        self._transitions = node.create_publisher(TransitionMessage, "~/transition", TRANSITION_QOS)
        self._progress = node.create_publisher(ProgressMessage, "~/progress", 10)
        self._explanations = node.create_publisher(
            ExplanationMessage, "~/explanation", TRANSITION_QOS
        )

    @property
    def quiet_s(self) -> float:
        return time.monotonic() - self._published_s

    def publish(self, update: Update, checkpoint: Checkpoint, data_age_s: float) -> None:
        try:
            self._journal.record(checkpoint, update.transitions)
            self.journal_error = ""
        except OSError as error:  # A full disk must not hide a dropped object from the robot.
            self.journal_error = f"cannot write the journal ({error}); free its disk"
        self.publish_transitions(update.transitions)
        self._progress.publish(progress_message(update, data_age_s))
        self.status, self._published_s = update.status, time.monotonic()
        # A reason may change with every frame, so the log gets one a second at most.
        reason, (logged, logged_s) = update.status.reason, self._logged
        if reason and reason != logged and self._published_s - logged_s > 1:
            self._node.get_logger().warning(f"{update.status.state.value.title()}: {reason}")
            self._logged = reason, self._published_s

    def publish_transitions(self, transitions: Iterable[Transition]) -> None:
        for transition in transitions:
            self._transitions.publish(transition_message(transition))
            self._node.get_logger().info(transition.describe())

    def publish_explanation(self, event: Transition, explanation: Explanation) -> None:
        self._explanations.publish(explanation_message(event, explanation))

    def close(self) -> None:
        for publisher in (self._transitions, self._progress, self._explanations):
            self._node.destroy_publisher(publisher)
