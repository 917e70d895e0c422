"""Every baseline by name, fitted for one task at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.evaluation.baselines.imageless import ElapsedTime, JointsOnly
from stageguard_ros.evaluation.baselines.settings import IMAGELESS, BaselineSettings
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.predictors import Baseline

if TYPE_CHECKING:
    from stageguard_ros.evaluation.baselines.encoder import FrozenEncoder
    from stageguard_ros.vlm.local import LocalVlm


class Registry:
    """Torch and the frozen models are loaded only for a baseline that needs them."""

    def __init__(self, settings: BaselineSettings, spec: InputSpec) -> None:
        self._settings = settings
        self._spec = spec

    def side(self, name: str) -> int:
        return self._settings.linear_side if name == "linear" else self._settings.peer_side

    def fit(self, name: str, clips: Sequence[Clip]) -> Baseline:
        if name in IMAGELESS:
            return ElapsedTime(clips) if name == "time" else JointsOnly(clips, self._spec)
        from stageguard_ros.evaluation.baselines.goal_image import GoalImage
        from stageguard_ros.evaluation.baselines.linear_probe import LinearProbe
        from stageguard_ros.evaluation.baselines.stage_transformer import StageTransformer
        from stageguard_ros.evaluation.baselines.success_classifier import SuccessClassifier
        from stageguard_ros.evaluation.baselines.yes_probability import YesProbability

        settings = self._settings
        if name == "resnet":
            return SuccessClassifier(clips, settings.resnet_model, settings.resnet_steps)
        if name == "yes":
            return YesProbability(clips, self._vlm, settings.peer_stride)
        if name == "stages":
            return StageTransformer(clips, self._encoder)
        return (LinearProbe if name == "linear" else GoalImage)(clips, self._encoder)

    @cached_property
    def _encoder(self) -> FrozenEncoder:
        from stageguard_ros.evaluation.baselines.encoder import FrozenEncoder

        return FrozenEncoder(self._settings.peer_encoder)

    @cached_property
    def _vlm(self) -> LocalVlm:
        from stageguard_ros.vlm.local import LocalVlm

        return LocalVlm(self._settings.peer_vlm, self._settings.peer_side)
