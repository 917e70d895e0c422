"""A whole vision-language model in this process, through transformers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from stageguard_ros.sensors.preprocess import shrink
from stageguard_ros.vlm.messages import inert, text_part
from stageguard_ros.vlm.pretrained import best_device, loading, with_cache

Part = str | Image.Image

_USUAL_SIDE = 512
_SLOT = "THEQUESTION"


class LocalVlm:
    """Holds one conversation at a time. `side` is for SmolVLM; other models choose their own."""

    def __init__(self, name: str, side: int = _USUAL_SIDE) -> None:
        self._device = best_device()
        dtype = "auto" if self._device == "cuda" else torch.float32
        with loading(name, "give a vision-language model's hub name or folder"):
            self._model = transformers.AutoModelForImageTextToText.from_pretrained(
                name, dtype=dtype, use_safetensors=True
            ).to(self._device)
            self._processor = _load_processor(name, self._model.config, side)
        self.tokenizer = self._processor.tokenizer
        self._cache: dict[str, Any] = {}

    def tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(inert(text), add_special_tokens=False))

    def begin(self, parts: Sequence[Part], markup: str = "") -> None:
        """Start a conversation with the user's turn. Only its closing `markup` is not escaped."""
        self._start(
            self._prompt(parts, markup), [part for part in parts if not isinstance(part, str)]
        )

    @torch.no_grad()
    def first_words(
        self, images: Sequence[Image.Image], opening: str, questions: Sequence[str]
    ) -> torch.Tensor:
        """The logits of each answer's first word. The images and `opening` are read once."""
        before, after = self._prompt([*images, opening + _SLOT]).split(_SLOT)
        self._start(before, images).batch_repeat_interleave(len(questions))
        rows = [
            torch.tensor(self.tokenizer.encode(inert(question) + after, add_special_tokens=False))
            for question in questions
        ]
        # The padding comes after each question, so no word of the question sees it.
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(self._device)
        ends, which = torch.tensor([len(row) - 1 for row in rows]).unique(return_inverse=True)
        logits: torch.Tensor = self._model(
            input_ids=ids, **self._cache, logits_to_keep=ends.to(self._device)
        ).logits
        return logits[torch.arange(len(rows)), which]

    @torch.no_grad()
    def read(self, tokens: Sequence[int]) -> torch.Tensor:
        """Add tokens to the conversation, and return the logits of the next one."""
        ids = torch.tensor([tokens], device=self._device)
        logits: torch.Tensor = self._model(input_ids=ids, **self._cache, logits_to_keep=1).logits
        return logits[0, -1]

    def choose(self, opening: Sequence[int], options: Sequence[str]) -> int:
        """Greedy decoding after `opening`, held to the tokens of the options."""
        left = {number: self.tokens(option) for number, option in enumerate(options)}
        logits = self.read(opening)
        while all(left.values()):
            token = max({each[0] for each in left.values()}, key=lambda t: float(logits[t]))
            left = {number: each[1:] for number, each in left.items() if each[0] == token}
            logits = self.read([token])
        return min(left, key=lambda number: len(left[number]))

    def _prompt(self, parts: Sequence[Part], markup: str = "") -> str:
        content = [text_part(it) if isinstance(it, str) else {"type": "image"} for it in parts]
        content += [text_part("", markup)] if markup else []
        prompt: str = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": content}],
            chat_template=self._processor.chat_template,
            add_generation_prompt=True,
            tokenize=False,
        )
        return prompt

    @torch.no_grad()
    def _start(self, prompt: str, images: Sequence[Image.Image]) -> transformers.Cache:
        inputs = self._processor(text=prompt, images=images, return_tensors="pt").to(self._device)
        cache = transformers.DynamicCache(config=self._model.config)
        self._cache = with_cache(self._model, cache)
        self._model(**inputs, **self._cache, logits_to_keep=1)
        return cache


def _load_processor(name: str, config: Any, side: int) -> Any:
    if config.model_type != "smolvlm":
        return transformers.AutoProcessor.from_pretrained(name)
    return ImagePrompter(name, config, side)


class ImagePrompter:
    """Stands in for SmolVLM's processor, which needs torchvision. An image is a single tile."""

    def __init__(self, name: str, config: Any, side: int) -> None:
        self._side = side
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.chat_template = self.tokenizer.chat_template
        count = (side // config.vision_config.patch_size // config.scale_factor) ** 2
        self._tile = (
            f"<fake_token_around_image><global-img>{'<image>' * count}<fake_token_around_image>"
        )

    def __call__(self, text: str, images: Sequence[Image.Image], return_tensors: str) -> Any:
        inputs = self.tokenizer(text.replace("<image>", self._tile), return_tensors=return_tensors)
        pixels = np.stack([shrink(np.asarray(image), self._side) for image in images])
        inputs["pixel_values"] = torch.tensor(pixels).permute(0, 3, 1, 2)[None] / 127.5 - 1
        return inputs
