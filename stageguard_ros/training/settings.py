"""How a student is shaped and trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.settings import Schema, setting
from stageguard_ros.vlm.settings import SMALL_VLM

# What `--init` takes from the bundle, since its weights fit no other shape.
SHAPE = (
    "base_model",
    "image_size",
    "vision_layers",
    "vision_heads",
    "vision_neurons",
    "language_layers",
    "lora_rank",
    "detectors",
)
# In a bundle that does not say.
RELEASED_SHAPE = {"detectors": 256, "vision_heads": 12, "vision_neurons": 3072}


@dataclass(frozen=True)
class TrainSettings(Schema):
    base_model: str = setting(SMALL_VLM, "The pretrained VLM: a hub name or a folder.")
    image_size: int = setting(128, "Side of the square each frame is shrunk to.", (64, 512))
    vision_layers: int = setting(2, "Layers of the vision tower that are kept.", (1, 12))
    vision_heads: int = setting(8, "Attention heads kept in each of those, of 12.", (1, 12))
    vision_neurons: int = setting(768, "Feed-forward neurons kept in each, of 3072.", (64, 3072))
    language_layers: int = setting(2, "Layers of the language model that are kept.", (1, 30))
    lora_rank: int = setting(8, "Rank of the LoRA adapter.", (1, 64))
    components: int = setting(384, "Principal components kept of each image patch.", (8, 768))
    detectors: int = setting(128, "Features that the frame pooler looks for.", (8, 1024))
    views: int = setting(4, "Versions of each frame: the plain one, and spliced ones.", (1, 32))
    max_images: int = setting(
        3000, "Past this many images to encode, fewer versions are used, down to two.", (1, 10**9)
    )
    # With all of them, a few demonstrations are told apart by faint ones that mean nothing later.
    feature_dropout: float = setting(
        0.35, "Share of the components hidden from the verifier at each step.", (0.0, 0.9)
    )
    explanations: str = setting(
        "teacher",
        "What it learns to say: the teacher's texts, its own short forms of them, or nothing.",
        choices=("teacher", "own", "none"),
    )
    held_out: float = setting(
        0.2, "Share of episodes kept back at first, to calibrate and score.", (0.0, 0.5)
    )
    tolerance_s: float = setting(1.0, "How near its label an advance must be.", (0.05, 60.0))
    steps: int = setting(240, "Optimiser steps. A preset's are for each task.", (1, 1_000_000))
    batch_size: int = setting(16, "Examples in each step, in each process.", (1, 128))
    learning_rate: float = setting(1e-3, "Peak learning rate.", (1e-6, 0.1))
    seed: int = setting(0, "Seed of all random choices.", (0, 2**31))
    device: str = setting("auto", "Where to train.", choices=("auto", "cpu", "cuda"))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.image_size % 16:
            raise StageGuardError(f"image_size is {self.image_size}; use a multiple of 16")


PRESETS = {
    "default": TrainSettings(),
    "thorough": TrainSettings(views=6, max_images=30_000, steps=1200, batch_size=24),
    # The shipped student's: eight simulated tasks in one bundle.
    "libero_10": TrainSettings(
        detectors=256,
        views=5,
        max_images=200_000,
        feature_dropout=0.0,
        held_out=0.07,
        tolerance_s=0.5,
        steps=375,
        batch_size=24,
    ),
}
_QUESTIONS_FACTOR = 4  # Process questions take this much longer to learn than stages.
# Where the order tells nothing, every object must be told from the others.
_ANY_ORDER_FACTOR, _ANY_ORDER_VIEWS_FACTOR = 3, 2
_BUDGETED_CAMERAS = 2  # So many get `max_images` each. More than that share them.


def from_preset(
    name: str, given: Mapping[str, Any], tasks: Sequence[Task], questions: bool, cameras: int = 1
) -> TrainSettings:
    preset = PRESETS[name]
    shares = [_ANY_ORDER_FACTOR if task.allows_any_order else 1 for task in tasks]
    scaled = {
        "steps": preset.steps * sum(shares) * (_QUESTIONS_FACTOR if questions else 1),
        "max_images": preset.max_images * max(shares) * min(cameras, _BUDGETED_CAMERAS),
        "views": preset.views * (_ANY_ORDER_VIEWS_FACTOR if max(shares) > 1 else 1),
    }
    return replace(preset, **{**scaled, **given})
