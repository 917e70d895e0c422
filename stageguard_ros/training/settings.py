"""How a student is shaped and trained."""

from dataclasses import dataclass

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.settings import Schema, setting
from stageguard_ros.vlm.settings import SMALL_VLM


@dataclass(frozen=True)
class TrainSettings(Schema):
    base_model: str = setting(SMALL_VLM, "The pretrained VLM: a hub name or a folder.")
    image_size: int = setting(128, "Side of the square each frame is shrunk to.", (64, 512))
    vision_layers: int = setting(4, "Layers of the vision tower that are kept.", (1, 12))
    language_layers: int = setting(4, "Layers of the language model that are kept.", (1, 30))
    lora_rank: int = setting(8, "Rank of the LoRA adapter.", (1, 64))
    views: int = setting(4, "Versions of each frame: the plain one, and augmented ones.", (1, 32))
    max_images: int = setting(
        11_000, "Past this many images to encode, fewer versions and frames are used.", (1, 10**9)
    )
    explanations: str = setting(
        "teacher",
        "What it learns to say: the teacher's texts, its own short forms of them, or nothing.",
        choices=("teacher", "own", "none"),
    )
    held_out: float = setting(
        0.2, "Share of episodes kept back to calibrate and score.", (0.0, 0.5)
    )
    tolerance_s: float = setting(1.0, "How near its label an advance must be.", (0.05, 60.0))
    steps: int = setting(1000, "Optimiser steps.", (1, 1_000_000))
    batch_size: int = setting(24, "Examples in each step, in each process.", (1, 128))
    learning_rate: float = setting(4e-4, "Peak learning rate.", (1e-6, 0.1))
    seed: int = setting(0, "Seed of all random choices.", (0, 2**31))
    device: str = setting("auto", "Where to train.", choices=("auto", "cpu", "cuda"))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.image_size % 16:
            raise StageGuardError(f"image_size is {self.image_size}; use a multiple of 16")
