"""LeRobot data sets, versions 2 and 3, read without LeRobot."""

import heapq
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import Frame, JointSample, Sample
from stageguard_ros.core.signals import SignalSource
from stageguard_ros.recordings.episode import Content, Selection, Stream
from stageguard_ros.recordings.video import to_stamp_ns, video_frames
from stageguard_ros.sensors.compressed_images import decode_compressed
from stageguard_ros.sensors.signal_values import from_row

_ROWS_AT_ONCE = 64
_STATE, _EFFORT = "observation.state", "observation.effort"


@dataclass(frozen=True)
class Clip:
    path: Path
    start_s: float = 0.0
    end_s: float = math.inf


@dataclass(frozen=True)
class LeRobotEpisode:
    id: int
    length: int
    fps: float
    features: Mapping[str, Any]
    table: Path
    clips: Mapping[str, Clip]
    row: Mapping[str, Any]  # Its entry in the table of episodes.
    warnings: list[str] = field(default_factory=list)
    start_ns = 0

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
        wanted = ["episode_index", *columns]
        try:
            with pq.ParquetFile(self.table) as table:
                for batch in table.iter_batches(_ROWS_AT_ONCE, columns=wanted):
                    if self.id not in batch["episode_index"].to_pylist():
                        continue
                    values = (batch[column].to_pylist() for column in wanted)
                    for episode, *row in zip(*values, strict=True):
                        if episode == self.id:
                            yield to_stamp_ns(frames / self.fps), *row
                            frames += 1
        except (pa.ArrowException, OSError, KeyError) as error:
            raise StageGuardError(
                f"{self.table} is damaged or lacks a column ({error}); download it again"
            ) from error
        if not frames:
            raise StageGuardError(f"{self.table} has no rows of episode {self.id}; check `meta`")

    def _stream(self, name: str, feature: Mapping[str, Any]) -> Stream:
        kind = str(feature["dtype"])
        stream = partial(Stream, name, kind, self.length, rate_hz=self.fps)
        if kind in ("video", "image"):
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

    def _frames(self, camera: str, column: str) -> Iterator[Sample]:
        if clip := self.clips.get(column):
            count = 0
            for frame in video_frames(
                clip.path, camera, self.warnings.append, clip.start_s, clip.end_s
            ):
                count += 1
                yield frame
            if count < self.length - 1:
                self.warnings.append(f"{clip.path.name} has {count} of the {self.length} frames")
            return
        for stamp_ns, image in self.rows(column):
            yield Frame(camera, stamp_ns, partial(decode_compressed, image["bytes"] or b""))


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


def lerobot_episodes(root: Path) -> list[LeRobotEpisode]:
    """Every episode that `meta` lists, whether or not its files are there."""
    try:
        info = json.loads((root / "meta" / "info.json").read_bytes())
        version = str(info["codebase_version"])
        if not version.startswith(("v2.", "v3.")):
            raise StageGuardError(f"{root} is LeRobot {version}; convert it to v2.1 or v3")
        return list((_version_2 if version.startswith("v2.") else _version_3)(root, info))
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise StageGuardError(
            f"{root / 'meta'} is damaged or incomplete ({error!r}); download it again"
        ) from error


def _episode(info: Any, row: Any, table: Path, clips: Mapping[str, Clip]) -> LeRobotEpisode:
    number, length = row["episode_index"], row["length"]
    return LeRobotEpisode(number, length, info["fps"], info["features"], table, clips, row)


def _video_keys(info: Mapping[str, Any]) -> list[str]:
    return [name for name, feature in info["features"].items() if feature["dtype"] == "video"]


def _version_2(root: Path, info: Mapping[str, Any]) -> Iterator[LeRobotEpisode]:
    lines = (root / "meta" / "episodes.jsonl").read_bytes().splitlines()
    for row in (json.loads(line) for line in lines if line.strip()):
        number = row["episode_index"]
        place = {"episode_chunk": number // info["chunks_size"], "episode_index": number}
        clips = {
            key: Clip(root / info["video_path"].format(video_key=key, **place))
            for key in _video_keys(info)
        }
        table = root / info["data_path"].format(**place)
        yield _episode(info, row, table, clips)


def _version_3(root: Path, info: Mapping[str, Any]) -> Iterator[LeRobotEpisode]:
    def locate(template: str, row: Mapping[str, Any], prefix: str, **more: str) -> Path:
        chunk, file = row[f"{prefix}/chunk_index"], row[f"{prefix}/file_index"]
        return root / template.format(chunk_index=int(chunk), file_index=int(file), **more)

    for path in sorted((root / "meta" / "episodes").glob("*/*.parquet")):
        columns = [name for name in pq.read_schema(path).names if not name.startswith("stats/")]
        for row in pq.read_table(path, columns=columns).to_pylist():
            clips = {
                key: Clip(
                    locate(info["video_path"], row, f"videos/{key}", video_key=key),
                    row[f"videos/{key}/from_timestamp"],
                    row[f"videos/{key}/to_timestamp"],
                )
                for key in _video_keys(info)
            }
            table = locate(info["data_path"], row, "data")
            yield _episode(info, row, table, clips)
