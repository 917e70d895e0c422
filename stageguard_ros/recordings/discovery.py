"""Recognises recordings among files and folders."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.overrides import EACH_FOLDER, Overrides
from stageguard_ros.core.samples import Sample
from stageguard_ros.recordings.bags.bag import Bag, bare_name, storage_of
from stageguard_ros.recordings.episode import Episode, Selection, Stream
from stageguard_ros.recordings.hdf5 import hdf5_episodes
from stageguard_ros.recordings.lerobot_meta import lerobot_episodes
from stageguard_ros.recordings.plain_video import VideoEpisode
from stageguard_ros.recordings.video_grouping import Run, find_runs, is_camera_folder, lone_run

# A folder with this file in it holds no input, though it may hold MCAP files.
OUTPUT_MARKER = ".stageguard-audit"

_VIDEOS = (".mp4", ".mkv", ".avi", ".mov", ".webm", ".m4v")
_HDF5 = (".hdf5", ".h5")


@dataclass(frozen=True)
class Found:
    """An episode, the file or folder that it belongs to, and what made it one episode."""

    path: Path
    episode: Episode
    grouping: str = ""


@dataclass(frozen=True)
class Unreadable:
    """Stands for a recording that cannot be listed, so that the others around it go on."""

    id: str
    problem: str
    files: tuple[Path, ...] = ()
    warnings: list[str] = field(default_factory=list)
    start_ns = 0

    def streams(self) -> tuple[Stream, ...]:
        raise StageGuardError(self.problem)

    def samples(self, selection: Selection) -> Iterator[Sample]:
        raise StageGuardError(self.problem)


def episodes_in(path: Path, overrides: Overrides) -> Iterator[Found]:
    """Each episode at or under `path`."""
    if path.is_dir():
        if _is_lerobot(path):
            yield from _listed(
                path, lerobot_episodes, overrides, "the data set's table of episodes"
            )
        else:
            yield from _in_folder(path, overrides)
    elif path.name == "metadata.yaml":
        yield from episodes_in(path.parent, overrides)
    elif storage_of(path):
        yield Found(path, Bag(bare_name(path), [path]), "one run for each bag, from its file")
    elif _is_video(path):
        yield _of_videos(path, lone_run(path, "the path that was given"), overrides)
    elif path.suffix.lower() in _HDF5:
        yield from _listed(path, hdf5_episodes, overrides, "the HDF5 file's groups")


def _listed(
    path: Path,
    list_episodes: Callable[[Path, Overrides], Sequence[Episode]],
    overrides: Overrides,
    origin: str,
) -> Iterator[Found]:
    try:
        for episode in list_episodes(path, overrides):
            yield Found(path, episode, f"one run for each episode, from {origin}")
    except StageGuardError as error:
        yield Found(path, Unreadable(path.name, str(error)))


def _is_lerobot(folder: Path) -> bool:
    return os.path.isfile(folder / "meta" / "info.json")  # noqa: PTH113 (it never raises)


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEOS and path.is_file()


def _natural(path: Path) -> list[str | int]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _children(folder: Path) -> list[Path]:
    return sorted((child for child in folder.iterdir() if child.name[0] != "."), key=_natural)


def _in_folder(folder: Path, overrides: Overrides, taken: Collection[Path] = ()) -> Iterator[Found]:
    """The videos in `taken` belong to runs of the folder above."""
    try:
        children = [child for child in _children(folder) if child not in taken]
    except OSError as error:
        yield Found(folder, Unreadable(folder.name, f"cannot list {folder} ({error.strerror})"))
        return
    parts = [child for child in children if child.is_file() and storage_of(child)]
    if _is_one_bag(folder, parts):
        # A recorder stopped while compressing leaves a part in both forms.
        whole = [p for p in parts if p.suffix != ".zstd" or p.with_suffix("") not in parts]
        yield Found(folder, Bag(folder.name, whole), "one run for each bag, from its folder")
        return
    children = [child for child in children if not _leads_nowhere(child, folder)]
    videos = [*filter(_is_video, children), *_in_camera_folders(children, overrides)]
    runs = find_runs(folder, videos, overrides.grouping)
    if len(runs) == 1 and (len(videos) > 1 or overrides.grouping == EACH_FOLDER):
        yield _of_videos(folder, replace(runs.pop(), name=folder.name), overrides)
    starting: dict[Path, list[Found]] = {}  # By the child, to keep the folder's order.
    for run in runs:
        first = next(iter(run.videos.values()))
        found = _of_videos(first, replace(run, name=run.name or first.stem), overrides)
        starting.setdefault(folder / first.relative_to(folder).parts[0], []).append(found)
    grouped = {*videos}
    folders = {video.parent for video in videos}
    for child in children:
        yield from starting.get(child, ())
        if child.name == "metadata.yaml":
            if b"rosbag2_bagfile_information" in child.read_bytes()[:4096]:
                problem = f"{folder} has lost its data; copy it again"
                yield Found(folder, Unreadable(folder.name, problem))
        elif child in folders:
            yield from _in_folder(child, overrides, grouped)
        elif child not in grouped:
            yield from episodes_in(child, overrides)


def _in_camera_folders(children: Sequence[Path], overrides: Overrides) -> list[Path]:
    """The videos of `front/` and `wrist/`, where there are two or more such folders."""
    found: list[Path] = []
    for child in children:
        if is_camera_folder(child.name, overrides.grouping) and not _is_lerobot(child):
            with suppress(OSError):  # It is a file, or is reported when its turn comes.
                found += filter(_is_video, _children(child))
    return found if len({video.parent for video in found}) > 1 else []


def _of_videos(path: Path, run: Run, overrides: Overrides) -> Found:
    warnings = [run.warning] if run.warning else []
    return Found(path, VideoEpisode(run.name, run.videos, overrides, warnings), run.grouping)


def _leads_nowhere(child: Path, folder: Path) -> bool:
    loops = child.is_symlink() and folder.resolve().is_relative_to(child.resolve())
    return loops or os.path.exists(child / OUTPUT_MARKER)  # noqa: PTH110 (it never raises)


def _is_one_bag(folder: Path, files: Sequence[Path]) -> bool:
    """rosbag2 names a bag's parts NAME_0, NAME_1 and so on, each starting as the last one ends."""
    if not files or (folder / "metadata.yaml").is_file():
        return bool(files)
    names = list(dict.fromkeys(bare_name(file) for file in files))
    prefix = names[0].removesuffix("_0")
    if names != [f"{prefix}_{number}" for number in range(len(names))]:
        return False
    return prefix == folder.name or (len(names) > 1 and Bag("", files).is_continuous())
