"""Which model is asked by default, and how an endpoint is."""

import json
from dataclasses import dataclass
from typing import Any

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.settings import Schema, setting

SMALL_VLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"

_OWN_FIELDS = {"messages", "model", "stream"}


@dataclass(frozen=True)
class EndpointSettings(Schema):
    key_env: str = setting("STAGEGUARD_TEACHER_KEY", "The variable that holds an endpoint's key.")
    timeout_s: float = setting(120.0, "How long to wait for an endpoint's answer.", (0.1, 3600.0))
    retries: int = setting(4, "Repeats of a request that failed.", (0, 20))
    requests_per_minute: float = setting(0.0, "Most requests, or 0 for no limit.", (0.0, 1e6))
    max_tokens: int = setting(
        2048,
        "An endpoint's longest answer, thinking included. Only the default grows to fit thinking.",
        (16, 65536),
    )
    extra_body: str = setting(
        "{}",
        'More fields for each request, in JSON: \'{"reasoning_effort": "low"}\'. Null removes one.',
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if own := _OWN_FIELDS & self.extra_fields.keys():
            raise StageGuardError(f"--extra-body cannot set {listing(sorted(own))}; leave that out")

    @property
    def extra_fields(self) -> dict[str, Any]:
        """Sorted, so that the same fields give the same cache key however they were typed."""
        try:
            text = json.dumps(json.loads(self.extra_body or "{}"), sort_keys=True, allow_nan=False)
            return {**json.loads(text)}
        except (ValueError, TypeError, RecursionError):
            raise StageGuardError(
                "--extra-body is not a JSON object; write it in single quotes, as "
                """'{"chat_template_kwargs": {"enable_thinking": false}}'"""
            ) from None
