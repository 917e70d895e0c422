"""Every baseline by name, fitted for one task at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.evaluation import old_baselines as baselines
from stageguard_ros.evaluation.baselines.settings import BaselineSettings
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.predictors import Contender

if TYPE_CHECKING:
    from stageguard_ros.evaluation.baselines.encoder import FrozenEncoder
    from stageguard_ros.vlm.local import LocalVlm


class Registry:
    """Torch and the frozen models are loaded only for a baseline that needs them."""

    def __init__(self, settings: BaselineSettings, spec: InputSpec) -> None:
        self._settings = settings
        self._spec = spec

    def fit(self, name: str, clips: Sequence[Clip]) -> Contender:
        if name == "time":
            return baselines.elapsed_time(clips, self._spec)
        if name == "joints":
            return baselines.joints_only(clips, self._spec)
        from stageguard_ros.evaluation.baselines import (
            goal_image,
            stage_transformer,
            yes_probability,
        )

        if name == "goal":
            return goal_image.GoalImage(clips, self._encoder)
        if name == "yes":
            return yes_probability.YesProbability(clips, self._vlm, self._settings.peer_stride)
        return stage_transformer.StageTransformer(clips, self._encoder)

    @cached_property
    def _encoder(self) -> FrozenEncoder:
        from stageguard_ros.evaluation.baselines.encoder import FrozenEncoder

        return FrozenEncoder(self._settings.peer_encoder)

    @cached_property
    def _vlm(self) -> LocalVlm:
        from stageguard_ros.vlm.local import LocalVlm

        return LocalVlm(self._settings.peer_vlm, self._settings.peer_side)
