"""Finds the episodes in whatever files and folders a user points at."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.recordings.bags.bag import Bag, bare_name, storage_of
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
        if not (episodes := list(_episodes_in(path))):
            raise StageGuardError(
                f"{path} holds no recording; give a bag (.mcap, .db3 or .bag), a LeRobot data "
                "set, or a folder of them"
            )
        found += episodes
    entries = _choose(_identify(found), choice)
    present = [all(file.is_file() for file in entry.episode.files) for entry in entries]
    catalogue = Catalogue(
        [entry for entry, there in zip(entries, present, strict=True) if there],
        [entry for entry, there in zip(entries, present, strict=True) if not there],
    )
    if not catalogue.entries:
        absent = next(file for file in entries[0].episode.files if not file.is_file())
        raise StageGuardError(f"no chosen episode has all its files; {absent} is one to fetch")
    return catalogue


def _natural(path: Path) -> list[str | int]:
    return [int(p) if p.isdecimal() else p for p in re.split(r"(\d+)", path.name)]


def _episodes_in(path: Path) -> Iterator[tuple[Path, Episode]]:
    if path.is_file():
        if path.name == "metadata.yaml":
            yield from _episodes_in(path.parent)
        elif storage_of(path):
            yield path, Bag(bare_name(path), [path])
    elif (path / "meta" / "info.json").is_file():
        from stageguard_ros.recordings.lerobot import lerobot_episodes  # Arrow is slow to load.

        yield from ((path, episode) for episode in lerobot_episodes(path))
    else:
        children = sorted((c for c in path.iterdir() if not c.name.startswith(".")), key=_natural)
        parts = [child for child in children if child.is_file() and storage_of(child)]
        if _is_one_bag(path, parts):
            # A recorder stopped while compressing leaves a part in both forms.
            whole = [p for p in parts if p.suffix != ".zstd" or p.with_suffix("") not in parts]
            yield path, Bag(path.resolve().name, whole)
            return
        for child in children:
            if not (child.is_symlink() and path.resolve().is_relative_to(child.resolve())):
                yield from _episodes_in(child)


def _is_one_bag(folder: Path, files: Sequence[Path]) -> bool:
    """rosbag2 names a bag's parts NAME_0, NAME_1 and so on, each starting as the last one ends."""
    if not files or (folder / "metadata.yaml").is_file():
        return bool(files)
    names = list(dict.fromkeys(bare_name(file) for file in files))
    prefix = names[0].removesuffix("_0")
    if names != [f"{prefix}_{number}" for number in range(len(names))]:
        return False
    return prefix == folder.resolve().name or (len(names) > 1 and Bag("", files).is_continuous())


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
