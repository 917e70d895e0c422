"""Recognises recordings among files and folders."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import Sample
from stageguard_ros.recordings.bags.bag import Bag, bare_name, storage_of
from stageguard_ros.recordings.episode import Episode, Selection, Stream
from stageguard_ros.recordings.lerobot import lerobot_episodes
from stageguard_ros.recordings.libero import libero_episodes
from stageguard_ros.recordings.plain_video import VideoEpisode, are_one_episode

# A folder with this file in it holds no input, though it may hold MCAP files.
OUTPUT_MARKER = ".stageguard-audit"

_VIDEOS = (".mp4", ".mkv", ".avi", ".mov", ".webm", ".m4v")
_HDF5 = (".hdf5", ".h5")

Found = Iterator[tuple[Path, Episode]]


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


def episodes_in(path: Path) -> Found:
    """Each episode at or under `path`, with the file or folder that it belongs to."""
    if path.is_dir():
        is_lerobot = (path / "meta" / "info.json").is_file()
        yield from _listed(path, lerobot_episodes) if is_lerobot else _in_folder(path)
    elif path.name == "metadata.yaml":
        yield from episodes_in(path.parent)
    elif storage_of(path):
        yield path, Bag(bare_name(path), [path])
    elif path.suffix.lower() in _VIDEOS:
        yield path, VideoEpisode(path.stem, (path,))
    elif path.suffix.lower() in _HDF5:
        yield from _listed(path, libero_episodes)


def _listed(path: Path, list_episodes: Callable[[Path], Sequence[Episode]]) -> Found:
    try:
        yield from ((path, episode) for episode in list_episodes(path))
    except StageGuardError as error:
        yield path, Unreadable(path.name, str(error))


def _natural(path: Path) -> list[str | int]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _in_folder(folder: Path) -> Found:
    try:
        children = sorted((c for c in folder.iterdir() if c.name[0] != "."), key=_natural)
    except OSError as error:
        yield folder, Unreadable(folder.name, f"cannot list {folder} ({error.strerror})")
        return
    files = [child for child in children if child.is_file()]
    parts = [file for file in files if storage_of(file)]
    videos = [file for file in files if file.suffix.lower() in _VIDEOS]
    if _is_one_bag(folder, parts):
        # A recorder stopped while compressing leaves a part in both forms.
        whole = [p for p in parts if p.suffix != ".zstd" or p.with_suffix("") not in parts]
        yield folder, Bag(folder.name, whole)
        return
    if are_one_episode(videos):
        yield folder, VideoEpisode(folder.name, tuple(videos))
        children = [child for child in children if child not in videos]
    for child in children:
        if child.name == "metadata.yaml":
            if b"rosbag2_bagfile_information" in child.read_bytes()[:4096]:
                yield folder, Unreadable(folder.name, f"{folder} has lost its data; copy it again")
        elif not _leads_nowhere(child, folder):
            yield from episodes_in(child)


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
