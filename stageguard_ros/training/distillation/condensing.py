"""The student's pretrained self, at full depth, puts the teacher's explanations in few words."""

import copy
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from stageguard_ros.core.explanations import says_done
from stageguard_ros.files.atomic import write_json
from stageguard_ros.files.cache import result_key
from stageguard_ros.files.progress import progress
from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.training.distillation.facts import contradiction
from stageguard_ros.training.distillation.rationales import Rationale
from stageguard_ros.vlm.pretrained import with_cache

_TRIES = 6
_BATCH = 16
_MOST_TOKENS = 22
_REQUEST = "Shorten this: "
_EXAMPLES = {
    "The gripper is closed and the arm is at rest. The goal is to open the drawer. "
    "So it is not done.": ("Gripper closed, arm at rest, so not done."),
    "The cup stands upright on the shelf. The goal is to put the cup away. So it is done.": (
        "Cup upright on the shelf, so done."
    ),
    "The arm is moving to the left. The goal is to wipe the table. So it is not done.": (
        "Arm moving to the left, so not done."
    ),
    "The gripper has just opened and the arm is moving. The goal is to hang a towel. "
    "So it is done.": ("Gripper just opened, arm moving, so done."),
}


def condense(
    rationales: Sequence[Rationale], base: BaseModel, device: torch.device, work: Path
) -> list[str]:
    """For each rationale, a short text that agrees with its label and signals, or none."""
    path = work / f"{result_key(base.name, rationales)}.json"
    if path.exists():
        return list(json.loads(path.read_bytes()))
    writer, cases = _Writer(base, device), {(each.text, each.facts): each for each in rationales}
    kept: dict[object, str] = {}
    torch.manual_seed(0)
    with progress(cases, desc="Condensing", unit="text") as bar:
        for attempt in range(_TRIES):
            left = [key for key in cases if key not in kept]
            for keys in (left[i : i + _BATCH] for i in range(0, len(left), _BATCH)):
                drafts = writer.shorten([text for text, _ in keys], sample=attempt > 0)
                for key, draft in zip(keys, drafts, strict=True):
                    if is_faithful(draft, cases[key]):
                        kept[key] = draft
                        bar.update()
    texts = [kept.get((rationale.text, rationale.facts), "") for rationale in rationales]
    write_json(path, texts)
    return texts


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def is_faithful(draft: str, rationale: Rationale) -> bool:
    """A small model makes things up, so it may use only the teacher's words, and must cite some."""
    said, evidence = _words(draft) - {"so", "not", "done"}, _words(rationale.answer.evidence)
    grounded = said <= _words(rationale.text) and len(said & evidence) > max(1, len(said) / 2)
    agrees = says_done(draft) == rationale.done and not contradiction(draft, rationale.facts)
    return grounded and agrees and draft.endswith("done.")


class _Writer:
    def __init__(self, base: BaseModel, device: torch.device) -> None:
        folder = base.fetch("tokenizer_config.json").parent
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self._model = transformers.AutoModelForImageTextToText.from_pretrained(
            folder, dtype=torch.float32
        ).to(device)
        self._device = device
        turns = [
            {"role": role, "content": [{"type": "text", "text": text}]}
            for long, short in _EXAMPLES.items()
            for role, text in (("user", _REQUEST + long), ("assistant", short))
        ]
        turns.append({"role": "user", "content": [{"type": "text", "text": _REQUEST + "\0"}]})
        chat = self._tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, tokenize=False
        )
        self._before, self._after = (self._encode(part.rstrip(" ")) for part in chat.split("\0"))
        with torch.no_grad():  # Every request starts with the examples, so they are read once.
            ids = torch.tensor([self._before], device=device)
            self._cache = transformers.DynamicCache(config=self._model.config)
            self._model(input_ids=ids, **with_cache(self._model, self._cache))

    def _encode(self, text: str, **options: Any) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, **options))

    def shorten(self, texts: Sequence[str], sample: bool) -> list[str]:
        requests = [
            self._encode(f" {text}", split_special_tokens=True) + self._after for text in texts
        ]
        pads = [max(map(len, requests)) - len(request) for request in requests]
        ids = [
            self._before + [0] * pad + request for pad, request in zip(pads, requests, strict=True)
        ]
        mask = torch.ones(len(ids), len(ids[0]), dtype=torch.long)
        for row, pad in zip(mask, pads, strict=True):
            row[len(self._before) :][:pad] = 0
        cache = copy.deepcopy(self._cache)
        cache.batch_repeat_interleave(len(texts))
        written = self._model.generate(
            input_ids=torch.tensor(ids, device=self._device),
            attention_mask=mask.to(self._device),
            max_new_tokens=_MOST_TOKENS,
            eos_token_id=[self._after[0], *self._encode(".")],
            pad_token_id=self._after[0],
            **with_cache(self._model, cache),
            **({"do_sample": True, "temperature": 0.7} if sample else {"do_sample": False}),
        )
        drafts = self._tokenizer.batch_decode(written[:, len(ids[0]) :], skip_special_tokens=True)
        return [" ".join(draft.split()) for draft in drafts]
