"""Which baselines there are, and what the ones that see images are made of."""

from dataclasses import dataclass

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.settings import Schema, setting
from stageguard_ros.vlm.settings import SMALL_VLM

TITLES = {
    "time": "Elapsed time",
    "joints": "Joints only",
    "linear": "Linear probe on DINOv2",
    "resnet": "ResNet success classifier",
    "goal": "Goal image, after VIP",
    "yes": "Frozen VLM's yes, after TOPReward",
    "stages": "Stage transformer, after SARM",
}
IMAGELESS = ("time", "joints")


@dataclass(frozen=True)
class BaselineSettings(Schema):
    peer_encoder: str = setting(
        "facebook/dinov2-small", "The encoder of `linear`, `goal` and `stages`."
    )
    peer_vlm: str = setting(SMALL_VLM, "The VLM of `yes`.")
    peer_side: int = setting(128, "Side of the square that all but `linear` see.", (64, 512))
    peer_stride: int = setting(2, "`yes` is asked at one decision in this many.", (1, 50))
    linear_side: int = setting(224, "Side of the square that `linear` sees.", (28, 896))
    resnet_model: str = setting("microsoft/resnet-18", "What `resnet` starts from.")
    resnet_steps: int = setting(1000, "Its optimiser steps, of 16 frames each.", (1, 1_000_000))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.peer_side % 64:
            raise StageGuardError(f"peer_side is {self.peer_side}; use a multiple of 64")


def imageless(spec: InputSpec) -> tuple[str, ...]:
    """Those that can stand beside a student with these inputs."""
    return IMAGELESS if spec.joints else ("time",)
