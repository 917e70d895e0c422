"""The folders of a comparison as named groups of recordings, and their true outcomes."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.overrides import NO_OVERRIDES, Overrides
from stageguard_ros.core.plan.labels import TrueRun, Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.episode_names import episode_key
from stageguard_ros.files.outcomes_file import load_outcomes
from stageguard_ros.recordings.catalogue import Catalogue, Entry, find_episodes
from stageguard_ros.recordings.labelled import Source
from stageguard_ros.recordings.labels.source import name_in_files

_Place = tuple[Path, int | str]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Member:
    """One recording, as an audit of all the folders knows it, and as one of its own folder does."""

    entry: Entry
    alone: Entry


@dataclass(frozen=True)
class Group:
    """One policy's recordings. `missing` are listed by a data set that has no files for them."""

    name: str
    path: Path
    members: tuple[Member, ...]
    missing: tuple[Member, ...]


def find_groups(
    paths: Sequence[Path], choice: str = "", overrides: Overrides = NO_OVERRIDES
) -> list[Group]:
    """`choice` picks episodes in each folder, as for `find_episodes`."""
    if len(paths) < 2:
        raise StageGuardError("give two or more folders, one for each policy")
    together = find_episodes(paths, "", overrides)
    entries = {_place(entry): entry for entry in (*together.entries, *together.missing)}
    owners: dict[_Place, int] = {}
    groups: list[Group] = []
    for name, path in zip(_distinct_names(paths), paths, strict=True):
        with located(path):
            own = find_episodes([path], choice, overrides)
        for entry in own.entries:
            if owners.setdefault(_place(entry), len(groups)) != len(groups):
                other = paths[owners[_place(entry)]]
                raise StageGuardError(
                    f"{other} and {path} both hold {entry.path}; give each policy its own folder"
                )
        members, missing = (_members(part, entries) for part in (own.entries, own.missing))
        groups.append(Group(name, path, members, missing))
    return groups


def catalogue_of(groups: Sequence[Group]) -> Catalogue:
    return Catalogue(
        [member.entry for group in groups for member in group.members],
        [member.entry for group in groups for member in group.missing],
    )


def find_outcomes(
    groups: Sequence[Group], files: Sequence[Path], task: Task
) -> dict[int | str, Source]:
    """By the entry's id. There is one file for all the groups, or one for each."""
    if len(files) not in (0, 1, len(groups)):
        raise StageGuardError(
            f"--outcomes is given {len(files)} times for {len(groups)} folders; "
            "give it once for them all, or once for each in their order"
        )
    scopes = [groups] if len(files) == 1 else [[group] for group in groups]
    found: dict[int | str, Source] = {}
    for path, scope in zip(files, scopes, strict=False):
        names = (name for g in scope for member in g.members for name in _aliases(g, member))
        runs = load_outcomes(path, task, [group.name for group in scope], names).runs
        with located(path):
            for entry, run in _match(runs, scope):
                source = found.setdefault(entry.id, Source(entry, Truth(task, ()), run))
                if source.true_run.succeeded != run.succeeded:
                    raise StageGuardError(f"{entry.id} has two outcomes, under two names; keep one")
    return found


def _members(alone: Sequence[Entry], together: Mapping[_Place, Entry]) -> tuple[Member, ...]:
    """A link such as `latest.mp4` beside its target is no second run."""
    once = {_place(entry): entry for entry in alone}
    return tuple(Member(together[place], once[place]) for place in once if place in together)


def _place(entry: Entry) -> _Place:
    """A recording that is no data set's episode may have another id under a link's name."""
    own = entry.episode.id
    return entry.path.resolve(), own if isinstance(own, int) else ""


def _endings(path: Path) -> list[str]:
    parts = Path(os.path.normpath(path.absolute())).parts
    return [str(Path(*parts[-depth:])) for depth in range(1, len(parts) + 1)]


def _distinct_names(paths: Sequence[Path]) -> Iterator[str]:
    """Each path's shortest ending that no other path has."""
    endings = [_endings(path) for path in paths]
    for own in endings:
        taken = {name for other in endings if other != own for name in other}
        yield next(name for name in own if name not in taken)


def _match(runs: dict[str, TrueRun], groups: Sequence[Group]) -> Iterator[tuple[Entry, TrueRun]]:
    exact = {str(entry.id): entry for entry in catalogue_of(groups).entries}
    meanings: dict[str, dict[str, Entry]] = defaultdict(dict)
    for group in groups:
        for member in group.members:
            for name in _aliases(group, member):
                meanings[episode_key(name)][f"{group.name}/{member.alone.id}"] = member.entry
    unmatched = [key for key in runs if key not in exact and key not in meanings]
    if len(unmatched) == len(runs):
        raise StageGuardError(
            f"has no outcome for any of {listing(exact, 4)}; add rows under these names"
        )
    if unmatched:
        _log.warning("Warning: no compared recording is named %s", listing(unmatched))
    for key, run in runs.items():
        if key in exact:
            yield exact[key], run
        elif len(meanings[key]) > 1:
            raise StageGuardError(
                f"'{key}' could be any of {listing(meanings[key])}; write one of these, "
                "or give --outcomes once for each folder"
            )
        else:
            yield from ((entry, run) for entry in meanings[key].values())


def _aliases(group: Group, member: Member) -> Iterator[str]:
    """Its name or number, alone or after its folder, and its path."""
    alone = member.alone
    yield name_in_files(member.entry)  # As the report's pages save it.
    names = [str(each) for each in (alone.id, alone.number) if each is not None]
    yield from names
    yield from (f"{folder}/{name}" for folder in _endings(group.path) for name in names)
    own = alone.episode.id
    if isinstance(own, int):
        yield from _endings(alone.path / str(own))
    else:
        yield from (*_endings(alone.path), *_endings(alone.path.parent / own))
