"""Finds the episodes in whatever files and folders a user points at."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.recordings.discovery import episodes_in
from stageguard_ros.recordings.episode import Episode

T = TypeVar("T")


@dataclass(frozen=True)
class Entry:
    """An episode, the path it was found at, and the number that also refers to it, if any."""

    episode: Episode
    path: Path
    id: int | str
    number: int | None

    def look_up(self, by_episode: Mapping[str, T]) -> T | None:
        keys = (str(key) for key in (self.id, self.number) if key is not None)
        return next((by_episode[key] for key in keys if key in by_episode), None)


@dataclass(frozen=True)
class Catalogue:
    """`missing` holds the episodes that a data set lists but has no files for."""

    entries: list[Entry]
    missing: list[Entry]

    @property
    def warnings(self) -> list[str]:
        names = listing(entry.id for entry in self.missing)
        return [f"skipped episodes whose files are missing: {names}"] if self.missing else []


def find_episodes(paths: Sequence[Path], choice: str = "") -> Catalogue:
    """`choice` is a comma-separated list of numbers, ranges such as 0-9, and name patterns."""
    found = []
    for path in dict.fromkeys(paths):
        if not path.exists():
            raise StageGuardError(f"{path} does not exist; check the path")
        if not (episodes := list(episodes_in(Path(os.path.normpath(path.absolute()))))):
            raise StageGuardError(
                f"{path} holds no recording; give a bag (.mcap, .db3 or .bag), a LeRobot data "
                "set, a LIBERO HDF5 file, a video, or a folder of them"
            )
        found += episodes
    entries = _choose(_identify(found), choice)
    catalogue = Catalogue([], [])
    for entry in entries:
        is_whole = all(file.is_file() for file in entry.episode.files)
        (catalogue.entries if is_whole else catalogue.missing).append(entry)
    if not catalogue.entries:
        absent = next(file for file in entries[0].episode.files if not file.is_file())
        raise StageGuardError(f"no chosen episode has all its files; {absent} is one to fetch")
    return catalogue


def _identify(found: Sequence[tuple[Path, Episode]]) -> list[Entry]:
    """Episodes keep their own ids unless two share one; then their folders tell them apart."""
    found = list({(path.resolve(), e.id): (path, e) for path, e in found}.values())
    ids: list[int | str] = [episode.id for _, episode in found]
    for depth in range(1, max(len(path.resolve().parts) for path, _ in found) + 1):
        if len(set(ids)) == len(ids):
            break
        ids = [
            "/".join([*path.resolve().parts[-depth:], str(episode.id)])
            if isinstance(episode.id, int)
            else "/".join(path.resolve().parts[-depth:])
            for path, episode in found
        ]
    numbers = _numbers(ids)
    return [Entry(e, path, i, n) for (path, e), i, n in zip(found, ids, numbers, strict=True)]


def _numbers(ids: Sequence[int | str]) -> list[int | None]:
    """A name's one number, as in `demo_07`, stands for it. A lone recording is also episode 0."""
    digits = [re.findall(r"\d+", str(each)) for each in ids]
    numbers = [int(each[0]) if len(each) == 1 else None for each in digits]
    if len(ids) == 1 and isinstance(ids[0], str):
        return [0]
    uses = Counter(numbers)
    return [number if uses[number] == 1 else None for number in numbers]


def _choose(entries: list[Entry], choice: str) -> list[Entry]:
    if not choice.strip():
        return entries
    chosen: set[int] = set()
    for item in (item.strip() for item in choice.split(",")):
        hits = {i for i, entry in enumerate(entries) if fnmatchcase(str(entry.id), item)}
        if not hits and (bounds := re.fullmatch(r"(\d+)(?:\s*-\s*(\d+))?", item)):
            wanted = range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1)
            hits = {i for i, e in enumerate(entries) if e.number is not None and e.number in wanted}
            hits = hits if len(hits) == len(wanted) else set()
        if not hits:
            raise StageGuardError(
                f"'{item}' names episodes that are not there; they run from {entries[0].id} to "
                f"{entries[-1].id}. Give numbers, ranges such as 0-9, or names"
            )
        chosen |= hits
    return [entries[index] for index in sorted(chosen)]
