"""Which teacher is asked, and how."""

from dataclasses import dataclass

from stageguard_ros.core.settings import setting
from stageguard_ros.vlm.settings import EndpointSettings


@dataclass(frozen=True)
class TeacherSettings(EndpointSettings):
    teacher: str = setting(
        "builtin", "`builtin`, `local` for transformers, or an OpenAI-compatible endpoint's URL."
    )
    teacher_model: str = setting(
        "",
        "The model's name. Empty means SmolVLM2-500M if local, or an endpoint's only model. "
        "An export needs one.",
    )
    tries: int = setting(3, "Answers to one question before it is dropped.", (1, 10))
