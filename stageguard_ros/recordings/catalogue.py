"""Finds the episodes in whatever files and folders a user points at."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.overrides import EVERY_CAMERA, NO_OVERRIDES, Overrides
from stageguard_ros.recordings.bags.bag import Bag
from stageguard_ros.recordings.discovery import Found, episodes_in
from stageguard_ros.recordings.episode import Content, Episode
from stageguard_ros.recordings.view import keys_for

T = TypeVar("T")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """An episode, the path it was found at, and the number that also refers to it, if any."""

    episode: Episode
    path: Path
    id: int | str
    number: int | None
    grouping: str = ""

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


def find_episodes(
    paths: Sequence[Path], choice: str = "", overrides: Overrides = NO_OVERRIDES
) -> Catalogue:
    """`choice` is a comma-separated list of numbers, ranges such as 0-9, and name patterns."""
    found = []
    for path in dict.fromkeys(paths):
        if not path.exists():
            raise StageGuardError(f"{path} does not exist; check the path")
        if not (episodes := list(episodes_in(Path(os.path.normpath(path.absolute())), overrides))):
            raise StageGuardError(
                f"{path} holds no recording; give a bag (.mcap, .db3 or .bag), a LeRobot data "
                "set, an HDF5 file, a video, or a folder of them"
            )
        found += episodes
    for warning in _unused(overrides, [each.episode for each in found]):
        _log.warning("Warning: %s", warning)
    entries = _choose(_identify(found), choice)
    catalogue = Catalogue([], [])
    for entry in entries:
        is_whole = all(file.is_file() for file in entry.episode.files)
        (catalogue.entries if is_whole else catalogue.missing).append(entry)
    if not catalogue.entries:
        absent = next(file for file in entries[0].episode.files if not file.is_file())
        raise StageGuardError(f"no chosen episode has all its files; {absent} is one to fetch")
    return catalogue


def _unused(overrides: Overrides, episodes: Sequence[Episode]) -> Iterator[str]:
    """What the robot file says of these recordings to no effect."""
    files = [episode for episode in episodes if not isinstance(episode, Bag)]
    if len(files) < len(episodes) and replace(overrides, grouping="") != NO_OVERRIDES:
        yield "bags are read as the node hears them, whatever 'recordings' in the robot file says"
    unknown = {*overrides.orientation} - {EVERY_CAMERA}
    cameras: dict[str, None] = {}
    for episode in takewhile(lambda _: unknown, files):
        with suppress(StageGuardError, OSError):  # Reading it reports that.
            for stream in (each for each in episode.streams() if each.content is Content.CAMERA):
                unknown.difference_update(keys_for(stream.name))
                cameras[stream.name] = None
    if unknown and cameras:
        yield (
            f"'orientation' in the robot file names {listing(sorted(unknown))}, but the cameras "
            f"are {listing(cameras)}; use those names"
        )


def _identify(found: Sequence[Found]) -> list[Entry]:
    """Episodes keep their own ids unless two share one; then their folders tell them apart."""
    found = list({(each.path.resolve(), each.episode.id): each for each in found}.values())
    places = [(each.path.resolve().parts, each.episode.id) for each in found]
    ids: list[int | str] = [own for _, own in places]
    for depth in range(1, max(len(parts) for parts, _ in places) + 1):
        if len(set(ids)) == len(ids):
            break
        ids = [
            "/".join([*parts[-depth:], str(own)] if isinstance(own, int) else parts[-depth:])
            for parts, own in places
        ]
    return [
        Entry(each.episode, each.path, name, number, each.grouping)
        for each, name, number in zip(found, ids, _numbers(ids), strict=True)
    ]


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
