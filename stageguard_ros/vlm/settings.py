"""Which model is asked by default, and how an endpoint is."""

from dataclasses import dataclass

from stageguard_ros.core.settings import Schema, setting

SMALL_VLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


@dataclass(frozen=True)
class EndpointSettings(Schema):
    key_env: str = setting("STAGEGUARD_TEACHER_KEY", "The variable that holds an endpoint's key.")
    timeout_s: float = setting(120.0, "How long to wait for an endpoint's answer.", (0.1, 3600.0))
    retries: int = setting(4, "Repeats of a request that failed.", (0, 20))
    requests_per_minute: float = setting(0.0, "Most requests, or 0 for no limit.", (0.0, 1e6))
    max_tokens: int = setting(2048, "An endpoint's longest answer, thinking included.", (16, 65536))
