"""A teacher that needs no server. It is no VLM: it words the robot's signals, and sees no frame."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from stageguard_ros.training.distillation.facts import describe
from stageguard_ros.training.distillation.questions import Answer, Exchange, Question


class BuiltinTeacher:
    name = "builtin"
    is_model = False

    def reply(self, question: Question, earlier: Sequence[Exchange]) -> str:
        stage = question.stage
        needs = "".join(f", and {condition.describe()}" for condition in stage.conditions)
        condition = f"The goal is to {stage.instruction.rstrip('.')[:250]}{needs[:100]}."
        answer = Answer(describe(question.facts), condition, question.decision, question.next_stage)
        return json.dumps(asdict(answer))
