"""The student's own words for a decision."""

from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec

import numpy as np

from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.samples import Floats
from stageguard_ros.runtime.backends.base import Backend, BackendSettings, Tensors
from stageguard_ros.runtime.backends.choice import open_backend
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import EXPLAINER
from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.runtime.student import window_inputs


class Explainer:
    """Its graph loads at the first request. It keeps off the GPU where it can."""

    def __init__(self, bundle: Bundle, settings: BackendSettings) -> None:
        self._bundle = bundle
        self._settings = replace(settings, backend="cpu") if find_spec("onnxruntime") else settings
        self._drafts: dict[str, np.ndarray] = {}  # The last tokens about each instruction.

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
        inputs = window_inputs(view) | self._writer.write([instruction], wording.text_tokens).inputs
        draft = self._drafts.get(instruction, np.zeros(wording.length, int))
        tokens = self._greedy(inputs, np.asarray(wording.vocabulary), draft)
        self._drafts[instruction] = tokens
        if tokens.all():
            return ""  # It ran on, so it has no verdict to trust.
        return self._writer.decode([wording.vocabulary[each] for each in tokens[: tokens.argmin()]])

    def _greedy(self, inputs: Tensors, vocabulary: np.ndarray, draft: np.ndarray) -> np.ndarray:
        """The likeliest token each time, up to a stop, by Jacobi iteration.

        A pass gives the token after each of the draft's, which is right up to the first that
        differs. So the result does not depend on the draft, but the last one saves most passes.
        """
        for _ in draft:
            words = self._writer.embed(vocabulary[draft[:-1]])
            tokens = self._backend.run(EXPLAINER, {**inputs, "words": words})["logits"].argmax(-1)
            wrong = np.flatnonzero(tokens != draft)
            if not len(wrong) or not tokens[: wrong[0] + 1].all():
                break
            draft = tokens
        return np.asarray(tokens)
