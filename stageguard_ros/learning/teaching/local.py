"""A teacher that runs in this process, through transformers."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from PIL import Image

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.learning.attention_cache import with_cache
from stageguard_ros.learning.teaching.questions import (
    CONTINUE,
    NO_STAGE,
    SWITCH,
    Exchange,
    Question,
    inert,
)

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"

_SENTENCE_TOKENS = 40


class LocalTeacher:
    """A small VLM cannot be relied on to write JSON, so it fills in a form, line by line."""

    is_model = True

    def __init__(self, name: str) -> None:
        self.name = name or DEFAULT_MODEL
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            self._model = transformers.AutoModelForImageTextToText.from_pretrained(
                self.name,
                dtype="auto" if self._device == "cuda" else torch.float32,
                use_safetensors=True,
            ).to(self._device)
            self._processor = _load_processor(self.name, self._model.config)
        except (OSError, ValueError, ImportError) as error:
            raise StageGuardError(
                f"cannot load the teacher {self.name} ({' '.join(str(error).split())[:300]}); "
                "give a vision-language model's hub name or folder as --teacher-model"
            ) from error
        self._tokenizer = self._processor.tokenizer

    @torch.no_grad()
    def reply(self, question: Question, earlier: Sequence[Exchange]) -> str:
        content: list[dict[str, str]] = []
        for shot in question.shots:
            content += [{"type": "text", "text": inert(shot.caption)}, {"type": "image"}]
        objections = "".join(f" Mind this: {exchange.objection}" for exchange in earlier)
        content.append({"type": "text", "text": inert(question.brief() + objections)})
        prompt = self._tokenizer.apply_chat_template(
            [{"role": "user", "content": content}],
            chat_template=self._processor.chat_template,
            add_generation_prompt=True,
            tokenize=False,
        )
        images = [Image.open(io.BytesIO(base64.b64decode(shot.jpeg))) for shot in question.shots]
        inputs = self._processor(text=prompt, images=images, return_tensors="pt").to(self._device)
        self._cache = with_cache(self._model, transformers.DynamicCache(config=self._model.config))
        self._model(**inputs, **self._cache, logits_to_keep=1)
        stages = [*(stage.name for stage in question.task.leaves), NO_STAGE]
        return json.dumps(
            {
                "evidence": self._sentence(" Evidence:", "In the last frame,"),
                "condition": self._sentence("\nCondition:", "The stage is done when"),
                "decision": self._choice("\nright_decision:", [CONTINUE, SWITCH]),
                "next_stage": self._choice("\nright_next_stage:", stages),
            }
        )

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(inert(text), add_special_tokens=False))

    def _read(self, tokens: Sequence[int]) -> torch.Tensor:
        """Add tokens to the conversation, and return the logits of the next one."""
        ids = torch.tensor([tokens], device=self._device)
        logits: torch.Tensor = self._model(input_ids=ids, **self._cache).logits
        return logits[0, -1]

    def _sentence(self, label: str, opening: str) -> str:
        logits, text = self._read(self._tokens(f"{label} {opening}")), ""
        written: list[int] = []
        while len(written) < _SENTENCE_TOKENS and not text.endswith((".", "\n")):
            if (token := int(logits.argmax())) in self._tokenizer.all_special_ids:
                break
            written.append(token)
            logits, text = self._read([token]), self._tokenizer.decode(written)
        return opening + text if text.strip() else ""

    def _choice(self, label: str, options: Sequence[str]) -> str:
        """Greedy decoding, held to the tokens of the options."""
        left = {option: self._tokens(f' "{option}"') for option in options}
        logits = self._read(self._tokens(label))
        while all(left.values()):
            token = max({each[0] for each in left.values()}, key=lambda t: float(logits[t]))
            left = {option: each[1:] for option, each in left.items() if each[0] == token}
            logits = self._read([token])
        return min(left, key=lambda option: len(left[option]))


def _load_processor(name: str, config: Any) -> Any:
    if config.model_type != "smolvlm":
        return transformers.AutoProcessor.from_pretrained(name)
    from stageguard_ros.learning.smolvlm import ImagePrompter

    return ImagePrompter(name, config)
