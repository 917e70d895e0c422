"""Whether a stage's end state is true now, in the words of the node's topic and service."""

from stageguard_ros.core.events import State, Update
from stageguard_ros.msg import Checks

ANSWERS = {True: Checks.YES, False: Checks.NO, None: Checks.UNKNOWN}

_UNSURE = "the student is not sure, or one of the stage's conditions has no fresh reading"
_UNSEEN = "there is no fresh decision"


def why_unknown(update: Update | None, stage: str) -> str:
    if update is None:
        return _UNSEEN
    named = (leaf for leaf in update.checkpoint.task.leaves if leaf.written_name == stage)
    if unreadable := next((leaf.unreadable for leaf in named), ""):
        return unreadable
    if update.decided or any(answer is not None for answer in update.checks.values()):
        return _UNSURE
    return update.status.reason if update.status.state is State.UNKNOWN else _UNSEEN
