"""From the monitor's dataclasses to its messages."""

from __future__ import annotations

from stageguard_ros.core.events import Transition, Update
from stageguard_ros.core.explanations import Explanation
from stageguard_ros.core.wire import explanation_fields, progress_fields, transition_fields
from stageguard_ros.msg import Explanation as ExplanationMessage
from stageguard_ros.msg import Progress as ProgressMessage
from stageguard_ros.msg import Transition as TransitionMessage
from stageguard_ros.ros.stamps import to_header


def transition_message(transition: Transition) -> TransitionMessage:
    return TransitionMessage(header=to_header(transition.stamp_ns), **transition_fields(transition))


def progress_message(update: Update, data_age_s: float) -> ProgressMessage:
    fields = progress_fields(update.status, update.decided, data_age_s, update.traits)
    return ProgressMessage(header=to_header(update.status.stamp_ns), **fields)


def explanation_message(event: Transition, explanation: Explanation) -> ExplanationMessage:
    fields = explanation_fields(event, explanation)
    return ExplanationMessage(header=to_header(event.stamp_ns), **fields)
