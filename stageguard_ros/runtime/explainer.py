"""The student's own words for a decision, written token by token."""

from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec

import numpy as np

from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.samples import Floats
from stageguard_ros.runtime.backends.base import Backend, BackendSettings
from stageguard_ros.runtime.backends.choice import open_backend
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import EXPLAINER
from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.runtime.student import decision_inputs


class Explainer:
    """Its graph loads at the first request. It keeps off the GPU where it can."""

    def __init__(self, bundle: Bundle, settings: BackendSettings) -> None:
        self._bundle = bundle
        self._settings = replace(settings, backend="cpu") if find_spec("onnxruntime") else settings

    @cached_property
    def _backend(self) -> Backend:
        return open_backend(self._bundle, self._settings, (EXPLAINER,))

    @cached_property
    def _writer(self) -> PromptWriter:
        return self._bundle.prompt_writer(mapped=True)

    def generate(self, view: WindowView[Floats], instruction: str) -> str:
        """Empty if the student learned no explanations, or never learned this instruction."""
        manifest = self._bundle.manifest
        if not (wording := manifest.wording) or instruction not in manifest.instructions:
            return ""
        inputs = decision_inputs(view, self._writer.write([instruction], wording.text_tokens))
        words = np.zeros((wording.length - 1, inputs["text"].shape[1]), np.float32)
        tokens: list[int] = []
        for step in range(wording.length):
            logits = self._backend.run(EXPLAINER, {**inputs, "words": words})["logits"]
            if not (choice := int(logits[step].argmax())):
                return self._writer.decode(tokens)
            tokens.append(wording.vocabulary[choice])
            words[step : step + 1] = self._writer.embed(tokens[-1:])
        return ""  # It ran on, so it has no verdict to trust.
