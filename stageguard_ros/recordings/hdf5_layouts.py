"""What LIBERO, robomimic, Isaac Lab and ALOHA put where in an HDF5 file, and what they omit."""

import json
import re
from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.overrides import RATES_HZ, Orientation
from stageguard_ros.recordings.view import View

GUESS = "a guess"
ALOHA = "observations"

_ROBOSUITE_HZ, _ALOHA_HZ = 20.0, 50.0
_RATE_ATTRIBUTES = ("fps", "frame_rate", "control_freq")  # Which users' own recorders add.
_LIBERO_CAMERAS = {"agentview_rgb", "eye_in_hand_rgb"}
_LIBERO_ATTRIBUTES = {"bddl_file_name", "problem_info"}
_ALOHA_ARM = (
    "waist",
    "shoulder",
    "elbow",
    "forearm_roll",
    "wrist_angle",
    "wrist_rotate",
    "gripper",
)
# The files name no joints, but LIBERO's robot is always a Panda, and ALOHA's left arm comes first.
_JOINT_NAMES = {
    ("joint_states", 7): tuple(f"panda_joint{number}" for number in range(1, 8)),
    ("gripper_states", 2): ("panda_finger_joint1", "panda_finger_joint2"),
    ("qpos", 14): tuple(f"{side}_{joint}" for side in ("left", "right") for joint in _ALOHA_ARM),
}


@dataclass(frozen=True)
class Rate:
    hz: float
    origin: str


def observation_groups(file: Any) -> dict[int | None, str]:
    """Each episode's, by its number. A file that is one episode has no number."""
    if hasattr(file.get(ALOHA), "keys"):
        return {None: ALOHA}
    names = file["data"] if hasattr(file.get("data"), "keys") else ()
    demos = {int(name[5:]): name for name in names if re.fullmatch(r"demo_\d{1,18}", str(name))}
    if not demos:
        raise StageGuardError(
            f"holds {listing([*file, *(f'data/{name}' for name in names)], 6)}, but neither "
            "data/demo_N/obs, as LIBERO, robomimic and Isaac Lab write, nor ALOHA's "
            "observations/images; convert it to one of those, or to LeRobot"
        )
    return {number: f"data/{demos[number]}/obs" for number in sorted(demos)}


def joint_names(array: str, count: int) -> tuple[str, ...]:
    return _JOINT_NAMES.get((array, count)) or tuple(f"{array}_{index}" for index in range(count))


def rate_of(file: Any, group: str) -> Rate:
    for origin, hz in _stated_rates(_attributes(file, group)):
        if RATES_HZ[0] <= hz <= RATES_HZ[1]:
            return Rate(hz, origin)
    if group == ALOHA:
        return Rate(_ALOHA_HZ, f"{GUESS}: ALOHA's usual rate")
    return Rate(_ROBOSUITE_HZ, f"{GUESS}: robosuite's usual rate")


def view_of(file: Any, group: str, cameras: Collection[str]) -> View:
    attributes = _attributes(file, group)
    convention = _text(attributes.get("macros_image_convention"))
    # OpenGL, robosuite's default, puts the bottom row first. robomimic flips it, and LIBERO not.
    if convention in ("opengl", "opencv"):
        orientation = Orientation.flip_vertical if convention == "opengl" else Orientation.as_stored
        return View(orientation, f"macros_image_convention, which is {convention}")
    if group == ALOHA:
        return View(Orientation.as_stored, "ALOHA's layout, which is upright")
    if _LIBERO_CAMERAS & {*cameras} or _LIBERO_ATTRIBUTES & {*attributes}:
        return View(Orientation.flip_vertical, f"{GUESS}: LIBERO's usual convention")
    if {"type", "sim_args"} & {*_env_args(attributes)}:
        return View(Orientation.as_stored, "robomimic's and Isaac Lab's layout, which is upright")
    return View(Orientation.as_stored, f"{GUESS}: no known tool wrote the file")


def _attributes(file: Any, group: str) -> Mapping[str, Any]:
    return ChainMap(file[group.partition("/")[0]].attrs, file.attrs)


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _env_args(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(_text(attributes.get("env_args"))), dict):
            return parsed
    return {}


def _stated_rates(attributes: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    settings = _env_args(attributes)
    unstated = suppress(KeyError, TypeError, ValueError, ArithmeticError)
    with unstated:
        yield "control_freq in env_args", float(settings["env_kwargs"]["control_freq"])
    with unstated:
        step_s = float(settings["sim_args"]["dt"]) * float(settings["sim_args"]["decimation"])
        yield "dt and decimation in env_args", round(1 / step_s, 6)
    for name in _RATE_ATTRIBUTES:
        with unstated:
            yield f"the attribute {name}", float(attributes[name])
