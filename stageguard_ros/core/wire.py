"""The fields of the monitor's messages, less their headers, for whoever serializes them."""

from collections.abc import Mapping
from typing import Any

from stageguard_ros.core.events import Status, Transition
from stageguard_ros.core.explanations import Explanation


def transition_fields(transition: Transition) -> dict[str, Any]:
    fields = {**vars(transition), "id": transition.id, "kind": transition.kind.value}
    del fields["stamp_ns"], fields["token"]
    return fields


def progress_fields(
    status: Status, decided: bool, data_age_s: float, traits: Mapping[str, str]
) -> dict[str, Any]:
    fields = {**vars(status), "state": status.state.value}
    del fields["stamp_ns"]
    said = {name: traits.get(name, "") for name in ("phase", "contact", "motion", "primitive")}
    return {**fields, **said, "decided": decided, "data_age_s": data_age_s}


def explanation_fields(event: Transition, explanation: Explanation) -> dict[str, Any]:
    return {"id": event.id, "kind": event.kind.value, "stage": event.stage, **vars(explanation)}
