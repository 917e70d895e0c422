"""The fields of the monitor's messages, less their headers, for whoever serializes them."""

from collections.abc import Mapping
from typing import Any

from stageguard_ros.core.causes import Diagnosis, Region
from stageguard_ros.core.events import Status, Transition
from stageguard_ros.core.explanations import Explanation

_NO_REGION = Region("", 0.0, 0.0, 0.0, 0.0)


def transition_fields(transition: Transition) -> dict[str, Any]:
    fields = {**vars(transition), "id": transition.id, "kind": transition.kind.value}
    del fields["stamp_ns"], fields["token"], fields["diagnosis"]
    return {**fields, "cause": transition.diagnosis.cause.value if transition.diagnosis else ""}


def progress_fields(
    status: Status, decided: bool, data_age_s: float, traits: Mapping[str, str]
) -> dict[str, Any]:
    fields = {**vars(status), "state": status.state.value}
    del fields["stamp_ns"]
    said = {name: traits.get(name, "") for name in ("phase", "contact", "motion", "primitive")}
    return {**fields, **said, "decided": decided, "data_age_s": data_age_s}


def explanation_fields(event: Transition, explanation: Explanation) -> dict[str, Any]:
    about = {"id": event.id, "kind": event.kind.value, "stage": event.stage}
    return {**about, **vars(explanation), **_diagnosis_fields(event.diagnosis)}


def _diagnosis_fields(diagnosis: Diagnosis | None) -> dict[str, Any]:
    region = (diagnosis.region if diagnosis else None) or _NO_REGION
    return {
        "cause": diagnosis.cause.value if diagnosis else "",
        "cause_text": diagnosis.text if diagnosis else "",
        "cause_time_s": diagnosis.time_s if diagnosis else 0.0,
        **{f"region_{name}": value for name, value in vars(region).items()},
    }
