"""An episode of a LeRobot data set, version 2 or 3, read without LeRobot."""

import heapq
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.fields import to_truth
from stageguard_ros.core.overrides import Orientation, Overrides
from stageguard_ros.core.samples import JointSample, Pixels, Sample
from stageguard_ros.core.signals import SignalSource
from stageguard_ros.recordings.episode import Content, Selection, Stream
from stageguard_ros.recordings.lerobot_video import Clip
from stageguard_ros.recordings.parquet import rows_where
from stageguard_ros.recordings.video import header_of, to_stamp_ns
from stageguard_ros.recordings.view import ROBOT_FILE, View
from stageguard_ros.sensors.compressed_images import decode_compressed
from stageguard_ros.sensors.signal_values import from_row

_STATE, _EFFORT = "observation.state", "observation.effort"
_STILLS = View(Orientation.as_stored, "LeRobot's layout, which is upright")


@dataclass(frozen=True)
class LeRobotEpisode:
    id: int
    length: int
    stated_fps: float
    features: Mapping[str, Any]
    root: Path
    table: Path
    clips: Mapping[str, Clip]
    row: Mapping[str, Any]  # Its entry in the table of episodes.
    overrides: Overrides
    warnings: list[str] = field(default_factory=list)
    start_ns = 0

    @property
    def fps(self) -> float:
        return self.overrides.rate_hz or self.stated_fps

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.table, *(clip.path for clip in self.clips.values()))

    def streams(self) -> tuple[Stream, ...]:
        return tuple(self._stream(name, feature) for name, feature in self.features.items())

    def samples(self, selection: Selection) -> Iterator[Sample]:
        streams = [self._signals(selection.signals)] if selection.signals else []
        streams += [self._joints(column) for column in selection.joints]
        streams += [self._frames(camera, column) for camera, column in selection.cameras.items()]
        return heapq.merge(*streams, key=lambda sample: sample.stamp_ns)

    def rows(self, *columns: str) -> Iterator[tuple[Any, ...]]:
        """For each of this episode's frames, its time and the values of `columns`.

        Time is the frame's number over the frame rate, as in the videos. Some recorders put their
        wall clock in the `timestamp` column, which drifts away from the frames.
        """
        frames = 0
        for row in rows_where(self.table, "episode_index", self.id, columns):
            yield to_stamp_ns(frames / self.fps), *row
            frames += 1
        if not frames:
            raise StageGuardError(f"{self.table} has no rows of episode {self.id}; check `meta`")

    def _stream(self, name: str, feature: Mapping[str, Any]) -> Stream:
        kind = "depth map" if is_depth_map(feature) else str(feature["dtype"])
        origin = ROBOT_FILE if self.overrides.rate_hz else "fps in meta/info.json"
        stream = partial(Stream, name, kind, self.length, rate_hz=self.fps, rate_from=origin)
        if kind in ("video", "image"):
            with suppress(StageGuardError, OSError):  # It matters only if this camera is read.
                return self._view(name).describe(stream(Content.CAMERA))
            return stream(Content.CAMERA)
        if kind.startswith("float") and len(feature["shape"]) == 1 and name != "timestamp":
            efforts = tuple(self._effort_places(name))
            return stream(Content.JOINTS, _joint_names(name, feature), effort_names=efforts)
        return stream()

    def _joints(self, column: str) -> Iterator[Sample]:
        names = _joint_names(column, self.features[column])
        places = self._effort_places(column)
        for stamp_ns, positions, *rest in self.rows(column, *[_EFFORT] * bool(places)):
            given = dict(enumerate(_numbers(*rest))) if rest else {}
            efforts = [given.get(places.get(name, -1), math.nan) for name in names if given]
            yield JointSample(stamp_ns, names, _numbers(positions), efforts)

    def _effort_places(self, column: str) -> dict[str, int]:
        """Where each joint's effort is: under its name, or in its place if none has a name."""
        effort = self.features.get(_EFFORT)
        if column != _STATE or not effort or len(effort["shape"]) != 1:
            return {}
        joints, names = _joint_names(column, self.features[column]), _joint_names(_EFFORT, effort)
        if not _own_names(effort) and len(names) == len(joints):
            names = joints
        return {name: place for place, name in enumerate(names) if name in joints}

    def _signals(self, sources: Mapping[str, SignalSource]) -> Iterator[Sample]:
        columns = dict.fromkeys(source.column_name for source in sources.values())
        names = {column: _joint_names(column, self.features[column]) for column in columns}
        for stamp_ns, *row in self.rows(*columns):
            yield from_row(stamp_ns, dict(zip(columns, row, strict=True)), names, sources)

    def _view(self, column: str) -> View:
        view = header_of(self.clips[column].path).view if column in self.clips else _STILLS
        return view.under(self.overrides, column)

    def _frames(self, camera: str, column: str) -> Iterator[Sample]:
        view = self._view(column)
        if clip := self.clips.get(column):
            is_settled = self.overrides.rate_hz is not None
            for time_s, load in clip.pictures(self.length, self.stated_fps, self._warn, is_settled):
                stamp_ns = to_stamp_ns(time_s * (self.stated_fps / self.fps))
                yield view.scalable_frame(camera, stamp_ns, load)
            return
        for stamp_ns, cell in self.rows(column):
            yield view.scalable_frame(camera, stamp_ns, partial(self._still, column, cell))

    def _still(self, column: str, cell: Any, side: int = 0) -> Pixels:
        """A cell has an image's bytes, or its file's path, or both in a structure."""
        if isinstance(cell, Mapping):
            cell = cell.get("bytes") or cell.get("path")
        if isinstance(cell, str):
            cell = self._image_file(column, cell).read_bytes()
        if not isinstance(cell, bytes):
            raise StageGuardError(
                f"a row of {self.table} has no image in {column}; check its writer"
            )
        return decode_compressed(cell, side=side)

    def _image_file(self, column: str, stored: str) -> Path:
        """Always within the data set. The path may be the recording machine's, or a bare name."""
        parts = [part for part in PurePosixPath(stored).parts if part not in ("/", "..")]
        places = [self.root.joinpath(*parts[start:]) for start in range(len(parts))]
        folders = (f"episode{dash}{self.id:06d}" for dash in "-_")
        places += [self.root.joinpath("images", column, each, *parts[-1:]) for each in folders]
        with suppress(StopIteration, OSError):
            return next(place for place in places if place.is_file())
        raise StageGuardError(
            f"{self.table} has only the path of the image {stored}, which is not in {self.root}; "
            "copy the data set with its `images` folder"
        )

    def _warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


def is_depth_map(feature: Mapping[str, Any]) -> bool:
    """LeRobot has had the flag in `video_info` and in `info`, with and without a prefix."""
    places = (feature, feature.get("info"), feature.get("video_info"))
    return any(
        to_truth(place.get(key))
        for place in places
        if isinstance(place, Mapping)
        for key in ("is_depth_map", "video.is_depth_map")
    )


def _flatten(names: Any) -> list[str]:
    if isinstance(names, Mapping):
        numbered = all(isinstance(value, int) for value in names.values())
        names = sorted(names, key=names.__getitem__) if numbered else list(names.values())
    if isinstance(names, list):
        return [name for each in names for name in _flatten(each)]
    return [] if names is None else [str(names)]


def _numbers(values: Any) -> list[float]:
    return [
        math.nan if v is None else v for v in (values if isinstance(values, list) else [values])
    ]


def _own_names(feature: Mapping[str, Any]) -> tuple[str, ...]:
    names = _flatten(feature.get("names"))
    return tuple(names) if len(names) == len(set(names)) == _size(feature) else ()


def _size(feature: Mapping[str, Any]) -> int:
    return int(next(iter(feature["shape"]), 1))


def _joint_names(column: str, feature: Mapping[str, Any]) -> tuple[str, ...]:
    stem = column.removeprefix("observation.")
    return _own_names(feature) or tuple(f"{stem}_{index}" for index in range(_size(feature)))
