"""A question as a chat completion's request, the same for an endpoint and for a batch."""

from collections.abc import Sequence
from typing import Any

from stageguard_ros.training.distillation.questions import (
    CONTINUE,
    FIELDS,
    SWITCH,
    Exchange,
    Question,
)
from stageguard_ros.vlm.messages import image_part, inert, text_part


def messages(question: Question, earlier: Sequence[Exchange]) -> list[Any]:
    content: list[dict[str, Any]] = []
    for shot in question.shots:
        content += [text_part(shot.caption), image_part(shot.jpeg)]
    form = f" Reply with one JSON object with the keys {', '.join(FIELDS)}."
    content.append(text_part(question.brief(), form))
    chat: list[Any] = [{"role": "user", "content": content}]
    for exchange in earlier:
        chat.append({"role": "assistant", "content": inert(exchange.reply) or "..."})
        chat.append({"role": "user", "content": f"{inert(exchange.objection)} Answer again."})
    return chat


def response_format(question: Question) -> dict[str, Any]:
    """It fixes the answer's form and not its content, so the check still has something to find."""
    properties: dict[str, Any] = {field: {"type": "string"} for field in FIELDS}
    properties["decision"]["enum"] = [CONTINUE, SWITCH]
    properties["next_stage"]["enum"] = question.next_stages
    closed = {"type": "object", "required": FIELDS, "additionalProperties": False}
    named = {"name": "answer", "strict": True, "schema": {**closed, "properties": properties}}
    return {"type": "json_schema", "json_schema": named}
