"""The first release kept cut replies too, without a mark. Only their text can tell."""

import re

from stageguard_ros.training.distillation.questions import first_object
from stageguard_ros.vlm.completions import ends_in_thinking, without_thinking

# Its local teacher opened each sentence so, and stopped it after 40 tokens.
_CUT_SENTENCE = re.compile(r"(In the last frame,|The stage is done when).{100,}[^.\n]")


def looks_cut(reply: str) -> bool:
    if ends_in_thinking(reply):
        return True
    try:
        return any(_CUT_SENTENCE.fullmatch(str(each)) for each in first_object(reply).values())
    except (ValueError, RecursionError):
        text = without_thinking(reply).rstrip()
        return text.count("{") > text.count("}") or not text.endswith((*".!?}`",))
