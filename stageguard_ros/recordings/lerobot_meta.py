"""Finds a LeRobot data set's episodes and their files, from its `meta` folder."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.fields import to_number
from stageguard_ros.core.overrides import RATES_HZ, Overrides
from stageguard_ros.recordings import parquet
from stageguard_ros.recordings.lerobot import LeRobotEpisode, is_depth_map
from stageguard_ros.recordings.lerobot_video import Clip

_CHUNK_SIZE = 1000

Info = Mapping[str, Any]
Listed = Iterator[tuple[Mapping[str, Any], Path, dict[str, Clip]]]  # Its row, table and videos.


def lerobot_episodes(root: Path, overrides: Overrides) -> list[LeRobotEpisode]:
    """Every episode that `meta` lists, whether or not its files are there."""
    meta = root / "meta"
    try:
        info = json.loads((meta / "info.json").read_bytes())
        version = str(info["codebase_version"])
        if not version.removeprefix("v").startswith(("2.", "3.")):
            raise StageGuardError(f"{root} is LeRobot {version}; convert it to v2.1 or v3")
        fps = to_number(info["fps"], f"fps in {meta / 'info.json'}")
        if not RATES_HZ[0] <= fps <= RATES_HZ[1]:
            raise StageGuardError(f"{meta / 'info.json'} has an fps of {fps:g}; correct it")
        listed = (_version_2 if version.removeprefix("v").startswith("2.") else _version_3)(
            root, info
        )
        return [
            LeRobotEpisode(
                row["episode_index"],
                row["length"],
                fps,
                info["features"],
                root,
                table,
                clips,
                row,
                overrides,
            )
            for row, table, clips in listed
        ]
    except (KeyError, TypeError, AttributeError) as error:
        lack = f"has no {error}" if isinstance(error, KeyError) else f"has an odd value ({error})"
        raise StageGuardError(
            f"{meta} {lack}, unlike LeRobot's own data sets; correct it, or convert it again"
        ) from error
    except (OSError, ValueError) as error:
        raise StageGuardError(
            f"{meta} is damaged or incomplete ({error!r}); download it again"
        ) from error


def _video_keys(info: Info) -> list[str]:
    features = info["features"].items()
    return [name for name, its in features if its["dtype"] == "video" and not is_depth_map(its)]


def _locate(info: Info, template: str, episode: int, chunk: int, file: int, key: str = "") -> str:
    """Converters mix the spellings of versions 2 and 3."""
    fields = {
        **dict.fromkeys(("episode_chunk", "chunk_index"), chunk),
        **dict.fromkeys(("video_key", "image_key", "camera_key"), key),
        "episode_index": episode,
        "file_index": file,
    }
    text = str(info[template])
    try:
        return text.format(**fields)
    except (LookupError, ValueError) as error:
        raise StageGuardError(
            f"cannot fill in {template} in meta/info.json, '{text}' ({error}); "
            f"write it with the fields {listing(fields)}"
        ) from error


def _version_2(root: Path, info: Info) -> Listed:
    lines = (root / "meta" / "episodes.jsonl").read_bytes().splitlines()
    for row in (json.loads(line) for line in lines if line.strip()):
        number = row["episode_index"]
        place = (number, number // (info.get("chunks_size") or _CHUNK_SIZE), number)
        clips = {
            key: Clip(root / _locate(info, "video_path", *place, key)) for key in _video_keys(info)
        }
        yield row, root / _locate(info, "data_path", *place), clips


def _version_3(root: Path, info: Info) -> Listed:
    def locate(template: str, row: Mapping[str, Any], prefix: str, key: str = "") -> Path:
        chunk, file = int(row[f"{prefix}/chunk_index"]), int(row[f"{prefix}/file_index"])
        return root / _locate(info, template, row["episode_index"], chunk, file, key)

    def clip(row: Mapping[str, Any], key: str) -> Clip:
        span_s = (float(row[f"videos/{key}/{end}_timestamp"]) for end in ("from", "to"))
        return Clip(locate("video_path", row, f"videos/{key}", key), *span_s)

    rows = []
    for path in sorted((root / "meta" / "episodes").glob("*/*.parquet")):
        with parquet.opened(path) as file:
            columns = [name for name in file.schema_arrow.names if not name.startswith("stats/")]
            rows += file.read(columns).to_pylist()
    clips = [{key: clip(row, key) for key in _video_keys(info)} for row in rows]
    by_end = sorted((each for its in clips for each in its.values()), key=lambda each: each.end_s)
    ends_s = {each.path: each.end_s for each in by_end}
    for row, its in zip(rows, clips, strict=True):
        whole = {key: replace(each, file_end_s=ends_s[each.path]) for key, each in its.items()}
        yield row, locate("data_path", row, "data"), whole
