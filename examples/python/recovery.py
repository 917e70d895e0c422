"""Chooses a recovery by the cause of a failure."""

from stageguard_ros.msg import Transition


def recovery(cause):
    """What to do before the stage is tried again."""
    if cause == Transition.WRONG_OBJECT:
        return "put_it_back"
    if cause in (Transition.NEVER_GRASPED, Transition.DROPPED):
        return "plan_another_grasp"
    return "retry"  # Also for `cannot_say`, and for causes that a later release adds.
