"""A teacher behind an OpenAI-compatible endpoint, such as vLLM's."""

from collections.abc import Sequence
from typing import Any

from stageguard_ros.training.distillation.questions import (
    CONTINUE,
    FIELDS,
    SWITCH,
    Exchange,
    Question,
)
from stageguard_ros.training.distillation.settings import TeacherSettings
from stageguard_ros.vlm.endpoint import Endpoint
from stageguard_ros.vlm.messages import image_part, inert, text_part


def _schema(question: Question) -> dict[str, Any]:
    """It fixes the answer's form and not its content, so the check still has something to find."""
    properties: dict[str, Any] = {field: {"type": "string"} for field in FIELDS}
    properties["decision"]["enum"] = [CONTINUE, SWITCH]
    properties["next_stage"]["enum"] = question.next_stages
    closed = {"type": "object", "required": FIELDS, "additionalProperties": False}
    named = {"name": "answer", "strict": True, "schema": {**closed, "properties": properties}}
    return {"type": "json_schema", "json_schema": named}


class EndpointTeacher:
    is_model = True

    def __init__(self, url: str, settings: TeacherSettings) -> None:
        self._endpoint = Endpoint(url, settings.teacher_model, "--teacher-model", settings)
        self.name = self._endpoint.model

    def reply(self, question: Question, earlier: Sequence[Exchange]) -> str:
        content: list[dict[str, Any]] = []
        for shot in question.shots:
            content += [text_part(shot.caption), image_part(shot.jpeg)]
        form = f" Reply with one JSON object with the keys {', '.join(FIELDS)}."
        content.append(text_part(question.brief(), form))
        messages: list[Any] = [{"role": "user", "content": content}]
        for exchange in earlier:
            messages.append({"role": "assistant", "content": inert(exchange.reply) or "..."})
            messages.append(
                {"role": "user", "content": f"{inert(exchange.objection)} Answer again."}
            )
        return self._endpoint.complete(messages, _schema(question))
