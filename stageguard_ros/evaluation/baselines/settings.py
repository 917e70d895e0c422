"""Which baselines there are, and what the ones that see images are made of."""

from __future__ import annotations

from dataclasses import dataclass

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.settings import Schema, setting
from stageguard_ros.training.settings import TrainSettings

TITLES = {
    "time": "Elapsed time",
    "joints": "Joints only",
    "goal": "Goal image, after VIP",
    "yes": "Frozen VLM's yes, after TOPReward",
    "stages": "Stage transformer, after SARM",
}
IMAGELESS = ("time", "joints")


@dataclass(frozen=True)
class BaselineSettings(Schema):
    peer_encoder: str = setting("facebook/dinov2-small", "The encoder of `goal` and `stages`.")
    peer_vlm: str = setting(TrainSettings.base_model, "The VLM of `yes`.")
    peer_side: int = setting(128, "Side of the square that they see.", (64, 512))
    peer_stride: int = setting(2, "`yes` is asked at one decision in this many.", (1, 50))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.peer_side % 64:
            raise StageGuardError(f"peer_side is {self.peer_side}; use a multiple of 64")
