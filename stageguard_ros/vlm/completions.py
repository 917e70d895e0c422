"""What a model said in a chat completion, whether it came from an endpoint or a batch."""

import re
from collections import Counter
from typing import Any

from stageguard_ros.core.errors import StageGuardError

WITHHELD = "Withheld by a content filter."
REFUSED = "Refused: "

_THINKING_OPENS = re.compile(r"\s*(<(think|thinking|thought)>|\[THINK\])")
# A chat template may open the block in the prompt, so that the reply only closes it.
_THINKING_CLOSES = re.compile(r"</(?:think|thinking|thought)>|\[/THINK\]")
_AT_LIMIT = ("length", "model_length", "max_tokens")
_BROKEN_OFF = ("abort", "error")
_FILTER_CODES = ("content_filter", "content_policy_violation")
_LONGEST_ERROR = 300
_CUTS_TO_GIVE_UP = 5


class CutReplyError(StageGuardError):
    """The model did not finish. What it wrote is neither used nor kept."""


class TokenLimitError(CutReplyError):
    def __init__(self, was_thinking: bool) -> None:
        self.was_thinking = was_thinking
        less = ", or turn its thinking down with --extra-body" if was_thinking else ""
        super().__init__(f"cut short at the token limit; give a larger --max-tokens{less}")


def all_are_cut(cuts: Counter[str], asked: int) -> bool:
    """A few replies may ramble. If the first are all cut, the rest would be paid for in vain."""
    return cuts.total() == asked >= _CUTS_TO_GIVE_UP


def without_thinking(text: str) -> str:
    return _THINKING_CLOSES.split(text)[-1]


def ends_in_thinking(text: str) -> bool:
    return bool(_THINKING_OPENS.match(without_thinking(text)))


def reply_text(completion: Any) -> str:
    """A refusal is the model's answer. As a failure, it would be asked for again without end."""
    choice = completion["choices"][0]
    message, finish = choice.get("message") or {}, str(choice.get("finish_reason")).lower()
    if finish.startswith("content_filter"):
        return WITHHELD
    if finish in _BROKEN_OFF:
        raise CutReplyError("broken off by the server; ask again")
    whole = _text(message.get("content"))
    text = without_thinking(whole)
    # Some servers report "stop" at the limit too.
    if finish in _AT_LIMIT or ends_in_thinking(text):
        apart = message.get("reasoning_content") or message.get("reasoning")
        inline = text != whole or ends_in_thinking(text) or not text.strip()
        raise TokenLimitError(
            bool(apart or inline or _counts_thinking(completion.get("usage") or {}))
        )
    if not text.strip() and (refusal := _text(message.get("refusal"))):
        return REFUSED + refusal
    return text


def reply_in_error(body: Any) -> str:
    """A service may report a filtered prompt, or thinking that met the limit, as a bad request."""
    if "output limit was reached" in error_message(body):
        raise TokenLimitError(was_thinking=True)
    return WITHHELD if error_field(body, "code") in _FILTER_CODES else ""


def error_field(body: Any, name: str) -> Any:
    error = _unwrapped(body)
    return error.get(name) if isinstance(error, dict) else None


def error_message(body: Any) -> str:
    return " ".join(str(error_field(body, "message") or _unwrapped(body)).split())[:_LONGEST_ERROR]


def _counts_thinking(usage: Any) -> bool:
    """OpenAI counts hidden thinking apart, and Gemini only in the total."""
    seen = sum(usage.get(name) or 0 for name in ("prompt_tokens", "completion_tokens"))
    details = usage.get("completion_tokens_details") or {}
    return bool(details.get("reasoning_tokens")) or 0 < seen < (usage.get("total_tokens") or 0)


def _unwrapped(body: Any) -> Any:
    """OpenAI puts its error under `error`. vLLM may do so twice, and Gemini puts that in a list."""
    if isinstance(body, list) and body:
        return _unwrapped(body[0])
    if isinstance(body, dict) and body.get("error") and not body.get("message"):
        return _unwrapped(body["error"])
    return body


def _text(content: Any) -> str:
    """Content is a string or a list of parts, among which the model's thinking may be."""
    if isinstance(content, str):
        return content
    parts = [part for part in content or () if part["type"] in ("text", "refusal")]
    return "".join(part[part["type"]] for part in parts)
