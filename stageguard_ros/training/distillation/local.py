"""A teacher that runs in this process, through transformers."""

import base64
import io
import json
from collections.abc import Sequence

from PIL import Image

from stageguard_ros.training.distillation.questions import (
    CONTINUE,
    SWITCH,
    Answer,
    Exchange,
    Question,
)
from stageguard_ros.vlm.completions import CutReplyError
from stageguard_ros.vlm.local import LocalVlm, Part

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"

_SENTENCE_TOKENS = 100  # More would be too long for the check.


class LocalTeacher:
    """A small VLM cannot be relied on to write JSON, so it fills in a form, line by line."""

    is_model = True

    def __init__(self, name: str) -> None:
        self.name = name or DEFAULT_MODEL
        self._vlm = LocalVlm(self.name)

    def reply(self, question: Question, earlier: Sequence[Exchange]) -> str:
        parts: list[Part] = []
        for shot in question.shots:
            parts += [shot.caption, Image.open(io.BytesIO(base64.b64decode(shot.jpeg)))]
        objections = "".join(f" Mind this: {exchange.objection}" for exchange in earlier)
        self._vlm.begin([*parts, question.brief() + objections])
        evidence = self._sentence(" Evidence:", "In the last frame,")
        condition = self._sentence("\nCondition:", "The stage is done when")
        decision = self._choice("\nright_decision:", [CONTINUE, SWITCH])
        next_stage = self._choice("\nright_next_stage:", question.next_stages)
        return json.dumps(vars(Answer(evidence, condition, decision, next_stage)))

    def _sentence(self, label: str, opening: str) -> str:
        vlm = self._vlm
        logits, text = vlm.read(vlm.tokens(f"{label} {opening}")), ""
        written: list[int] = []
        while not text.endswith((".", "\n")):
            if (token := int(logits.argmax())) in vlm.tokenizer.all_special_ids:
                break
            if len(written) == _SENTENCE_TOKENS:
                raise CutReplyError(
                    "cut short in an endless sentence; try a larger --teacher-model"
                )
            written.append(token)
            logits, text = vlm.read([token]), vlm.tokenizer.decode(written)
        return opening + text if text.strip() else ""

    def _choice(self, label: str, options: Sequence[str]) -> str:
        return options[self._vlm.choose(self._vlm.tokens(label), [f' "{o}"' for o in options])]
