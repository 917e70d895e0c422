"""LIBERO's HDF5 files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import Frame, JointSample, Sample
from stageguard_ros.recordings.episode import Content, Selection, Stream
from stageguard_ros.recordings.video import to_stamp_ns
from stageguard_ros.sensors.raw_images import check_size
from stageguard_ros.sensors.signal_values import from_row

_USUAL_RATE_HZ = 20.0
# The files name no joints, but LIBERO's robot is always a Panda.
_PANDA = {
    ("joint_states", 7): tuple(f"panda_joint{number}" for number in range(1, 8)),
    ("gripper_states", 2): ("panda_finger_joint1", "panda_finger_joint2"),
}


@contextmanager
def _demonstrations(path: Path) -> Iterator[Any]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file["data"]
    except (OSError, KeyError, ValueError) as error:
        raise StageGuardError(
            f"{path} is damaged, or not laid out as LIBERO's data/demo_N/obs ({error}); "
            "download it again, or convert it to LeRobot"
        ) from error


def _rate_hz(data: Any) -> float:
    options = json.loads(data.attrs.get("env_args", "{}")).get("env_kwargs", {})
    return float(options.get("control_freq", _USUAL_RATE_HZ))


def _stream(name: str, array: Any, rate_hz: float) -> Stream:
    stream = partial(Stream, name, str(array.dtype), len(array), rate_hz=rate_hz)
    if array.ndim == 4 and array.shape[-1] == 3 and array.dtype == np.uint8:
        return stream(Content.CAMERA)
    if array.ndim == 2 and array.dtype.kind == "f":
        numbered = tuple(f"{name}_{index}" for index in range(array.shape[1]))
        return stream(Content.JOINTS, _PANDA.get((name, array.shape[1]), numbered))
    return stream()


@dataclass(frozen=True)
class LiberoEpisode:
    id: int
    files: tuple[Path]
    warnings: list[str] = field(default_factory=list)
    start_ns = 0

    def streams(self) -> tuple[Stream, ...]:
        with _demonstrations(self.files[0]) as data:
            arrays = data[f"demo_{self.id}/obs"].items()
            return tuple(
                _stream(name, array, _rate_hz(data))
                for name, array in arrays
                if isinstance(array, h5py.Dataset) and array.ndim
            )

    def samples(self, selection: Selection) -> Iterator[Sample]:
        streams = {stream.name: stream for stream in self.streams()}
        with _demonstrations(self.files[0]) as data:
            group, rate_hz = data[f"demo_{self.id}/obs"], _rate_hz(data)
            # OpenGL, robosuite's default, puts the bottom row first.
            convention = data.attrs.get("macros_image_convention", "opengl")
            rows = slice(None, None, 1 if convention in ("opencv", b"opencv") else -1)
            arrays = {
                name: group[name] for name in (*selection.cameras.values(), *selection.joints)
            }
            columns = {s.column_name: group[s.column_name] for s in selection.signals.values()}
            names = {name: streams[name].joint_names for name in columns}
            for name in selection.cameras.values():
                check_size(arrays[name].shape[2], arrays[name].shape[1])
            for step in range(min(map(len, arrays.values()))):
                stamp_ns = to_stamp_ns(step / rate_hz)
                if columns and step < min(map(len, columns.values())):
                    row = {name: column[step] for name, column in columns.items()}
                    yield from_row(stamp_ns, row, names, selection.signals)
                for name in selection.joints:
                    yield JointSample(stamp_ns, streams[name].joint_names, arrays[name][step])
                for camera, name in selection.cameras.items():
                    yield Frame(
                        camera, stamp_ns, partial(np.ascontiguousarray, arrays[name][step][rows])
                    )


def libero_episodes(path: Path) -> list[LiberoEpisode]:
    with _demonstrations(path) as data:
        numbers = sorted(int(name[5:]) for name in data if name.startswith("demo_"))
        if not numbers:
            raise KeyError("no demo_N group")
    return [LiberoEpisode(number, (path,)) for number in numbers]
