"""A teacher that needs no server. It is no VLM: it words labels and signals, and sees no frame."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from stageguard_ros.labelling.tracks import VIEW
from stageguard_ros.training.distillation.facts import contradiction, describe
from stageguard_ros.training.distillation.goal_states import goal_state
from stageguard_ros.training.distillation.questions import Answer, Exchange, Question

_LONGEST_STATE = 150


class BuiltinTeacher:
    name = "builtin"
    is_model = False

    def reply(self, question: Question, earlier: Sequence[Exchange]) -> str:
        stage = question.stage
        needs = "".join(f", and {condition.describe()}" for condition in stage.conditions)
        condition = f"The goal is to {stage.instruction.rstrip('.')[:250]}{needs[:100]}."
        answer = Answer(_evidence(question), condition, question.decision, question.next_stage)
        return json.dumps(asdict(answer))


def _evidence(question: Question) -> str:
    """The objects' state by the label, then the arms'. That a view changes explains nothing."""
    state = goal_state(question.stage.wording, question.done)
    # For a stage such as "open the gripper", the signals are the better witness.
    if len(state) > _LONGEST_STATE or contradiction(state, question.facts):
        state = ""
    arms = describe(tuple(arm for arm in question.facts if arm.arm != VIEW))
    unnamed = f"The scene {'shows' if question.done else 'does not yet show'} the goal."
    return f"{state} {arms}".strip() or unnamed
