"""Tells which of a folder's videos are the cameras of one run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from math import isnan, nan
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.overrides import EACH_FILE, EACH_FOLDER
from stageguard_ros.recordings.video import length_s
from stageguard_ros.recordings.video_names import Name, Split
from stageguard_ros.recordings.view import ROBOT_FILE, settle_with

_ALONE, _TOGETHER = "one run for each video", "a camera for each video of a run"
_SAME_LENGTH_S = 0.2
_NEARLY_S, _NEARLY_SHARE = 1.0, 0.1  # Cameras that were started one after the other.
_MOST_CAMERAS = 8  # More videos than this are runs, unless their names are plainly cameras'.
_LIKENESS = "the files' names and equal lengths"
_TO_SPLIT = settle_with(f"grouping: {EACH_FILE}") + " if each is a run, or list the cameras there"
_TO_JOIN = settle_with("grouping: [CAMERA, CAMERA]") + f" if they are cameras, or with {EACH_FILE}"
# Ways to cut a name whose words say nothing.
_CUTS: tuple[Callable[[Name], Split], ...] = (
    Name.after_number,
    Name.by_letters,
    partial(Name.by_position, part=slice(-1, None)),
    partial(Name.by_position, part=slice(1)),
)

Splits = Mapping[Path, Split]


@dataclass(frozen=True)
class Run:
    """`grouping` says how its videos were put together, and on what grounds."""

    name: str
    videos: Mapping[str, Path]  # By the camera's name.
    grouping: str
    warning: str = ""


def lone_run(video: Path, grounds: str, warning: str = "") -> Run:
    return Run(video.stem, {video.stem: video}, f"{_ALONE}, from {grounds}", warning)


def is_camera_folder(name: str, grouping: str | tuple[str, ...]) -> bool:
    if isinstance(grouping, tuple):
        return any(Name(name).words == Name(camera).words for camera in grouping)
    split = Name(name).by_camera_words()
    is_alone = {*Name(split.run).words} <= {"observation", "image", "images", "video", "videos"}
    return not grouping and bool(split.camera) and is_alone


def find_runs(folder: Path, videos: Sequence[Path], grouping: str | tuple[str, ...]) -> list[Run]:
    """`videos` lie in `folder`, or in its cameras' folders."""
    names = {path: Name(path.relative_to(folder).with_suffix("").as_posix()) for path in videos}
    if grouping == EACH_FILE or not videos:
        return [lone_run(video, ROBOT_FILE) for video in videos]
    if grouping == EACH_FOLDER:
        return [Run(folder.name, _by_stem(videos), f"{_TOGETHER}, from {ROBOT_FILE}")]
    if isinstance(grouping, tuple):
        return list(_as_listed(names, grouping))
    runs = _Folder(folder, names).runs()
    if len(runs) == 1 and len(videos) > 1 and not any(map(str.isdecimal, runs[0].name)):
        # Nothing in these names changes from run to run, so the whole of each is the camera's.
        is_flat = all(video.parent == folder for video in videos)
        return [replace(runs[0], videos=_by_stem(videos))] if is_flat else runs
    return runs


def _by_stem(videos: Sequence[Path]) -> dict[str, Path]:
    is_distinct = len({video.stem for video in videos}) == len(videos)
    return {video.stem if is_distinct else video.name: video for video in videos}


def _by_run(splits: Splits) -> list[dict[Path, Split]]:
    """A video with no camera in its name is by itself."""
    groups: dict[object, dict[Path, Split]] = {}
    for path, split in splits.items():
        groups.setdefault(split.run if split.camera else path, {})[path] = split
    return list(groups.values())


def _are_distinct(group: Splits) -> bool:
    return len({split.camera for split in group.values()}) == len(group)


def _joined(group: Splits, grounds: str, warning: str = "") -> Run:
    videos = {split.camera: path for path, split in group.items()}
    return Run(next(iter(group.values())).run, videos, f"{_TOGETHER}, from {grounds}", warning)


def _guessed(group: Splits) -> Run:
    warning = f"{_cameras(group)} are taken for the cameras of one run; {_TO_SPLIT}"
    return _joined(group, f"a guess by {_LIKENESS}", warning)


def _cameras(group: Splits) -> str:
    return listing(split.camera for split in group.values())


def _as_listed(names: Mapping[Path, Name], cameras: tuple[str, ...]) -> Iterator[Run]:
    for group in _by_run({path: name.by_listed(cameras) for path, name in names.items()}):
        if len(group) > 1 and _are_distinct(group):
            yield _joined(group, ROBOT_FILE)
        else:
            warning = (
                f"it is read alone, since the names give it no one partner among the cameras "
                f"{listing(cameras)}; check 'grouping' in the robot file"
            )
            yield from (lone_run(path, ROBOT_FILE, warning) for path in group)


def _length_or_nan_s(video: Path) -> float:
    with suppress(StageGuardError):  # Its own episode reports it.
        return length_s(video)
    return nan


class _Folder:
    """Videos are joined only on evidence, since runs with a fixed horizon are equally long too."""

    def __init__(self, folder: Path, names: Mapping[Path, Name]) -> None:
        self._names = names
        self._folder = folder
        self._is_named_as_run = bool(Name(folder.name).run_numbers)
        self._length_s = cache(_length_or_nan_s)

    def runs(self) -> list[Run]:
        splits = {path: name.by_camera_words() for path, name in self._names.items()}
        groups = self._with_strays(_by_run(splits))
        runs = [run for group in groups if len(group) > 1 for run in self._named(group)]
        rest = [path for group in groups if len(group) == 1 for path in group]
        return runs + self._unnamed(rest, splits)

    def _spread_s(self, videos: Iterable[Path]) -> float:
        lengths_s = [each for each in map(self._length_s, videos) if not isnan(each)]
        return max(lengths_s, default=0.0) - min(lengths_s, default=0.0)

    def _are_equal(self, videos: Iterable[Path]) -> bool:
        return self._spread_s(videos) <= _SAME_LENGTH_S

    def _with_strays(self, groups: list[dict[Path, Split]]) -> list[dict[Path, Split]]:
        """`run1_tactile` joins `run1_front`, though only the second has a word for a camera."""
        named = [group for group in groups if any(split.camera for split in group.values())]
        strays = [group for group in groups if not any(split.camera for split in group.values())]
        for group in named:
            run = Name(next(iter(group.values())).run)
            fits = {path: self._names[path].after(run) for stray in strays for path in stray}
            joining = {path: split for path, split in fits.items() if split}
            if joining and self._are_equal([*group, *joining]):
                group.update(joining)
                strays = [stray for stray in strays if joining.keys().isdisjoint(stray)]
        return named + strays

    def _named(self, group: Splits) -> list[Run]:
        """Their names differ only in words for cameras."""
        names = [self._names[path] for path in group]
        has_run = self._is_named_as_run or any(name.run_numbers for name in names)
        has_strays = not all(name.by_camera_words().camera for name in names)
        is_sure = not has_strays and (has_run or any(each.is_sure for each in group.values()))
        if not _are_distinct(group) or (len(group) > _MOST_CAMERAS and not is_sure):
            return self._unnamed([*group], group)
        if self._are_equal(group):
            return [_joined(group, _LIKENESS) if is_sure else _guessed(group)]
        spread_s, longest_s = self._spread_s(group), max(map(self._length_s, group))
        are_near = spread_s <= max(_NEARLY_S, _NEARLY_SHARE * longest_s)
        differ = f"the videos of {_cameras(group)} differ in length"
        if is_sure and are_near:
            warning = f"{differ}, and are taken to start together; {_TO_SPLIT}"
            return [_joined(group, "a guess by the files' names", warning)]
        warning = f"{differ}, so each is taken for a run; {_TO_JOIN}" if is_sure or are_near else ""
        return [lone_run(path, "the files' lengths", warning) for path in group]

    def _unnamed(self, videos: Sequence[Path], splits: Splits) -> list[Run]:
        """Their words leave them apart, so only their shape and lengths can join them."""
        is_doubtful = self._share_lengths_across_cameras(videos, splits)
        for groups, is_likely in self._readings(videos):
            if is_likely:
                return [*map(_guessed, groups)]
            is_doubtful = True
        if not is_doubtful:
            return [lone_run(path, "the files' names") for path in videos]
        if len(videos) == len(self._names) and self._recur_as_cameras():
            return [_guessed({path: Split("", name.text) for path, name in self._names.items()})]
        warning = f"videos of equal length are taken for separate runs; {_TO_JOIN}"
        return [lone_run(path, "a guess by the files' names", warning) for path in videos]

    def _recur_as_cameras(self) -> bool:
        """A neighbouring folder has the same names, and no number in them can be a run's."""
        names = self._names.values()
        numbers = [word for name in names for word in name.words if word.isdecimal()]
        if len(set(numbers)) < len(numbers) or any(name.run_numbers for name in names):
            return False
        if len(names) > _MOST_CAMERAS or not self._are_equal(self._names):
            return False
        files = [path.relative_to(self._folder) for path in self._names]
        with suppress(OSError):
            others = (each for each in self._folder.parent.iterdir() if each != self._folder)
            return any(all((other / file).is_file() for file in files) for other in others)
        return False

    def _readings(self, videos: Sequence[Path]) -> Iterator[tuple[Sequence[Splits], bool]]:
        """Each way to make runs with the same cameras of them all, and whether it is likely."""
        names = [self._names[path] for path in videos]
        for cut in _CUTS:
            groups = _by_run({path: cut(self._names[path]) for path in videos})
            cameras = {tuple(sorted(split.camera for split in its.values())) for its in groups}
            is_grid = len(cameras) == 1 and len(groups) > 1 and _are_distinct(groups[0])
            if (
                is_grid
                and 1 < len(groups[0]) <= _MOST_CAMERAS
                and all(map(self._are_equal, groups))
            ):
                yield groups, cut is Name.after_number or not self._are_equal(videos)
        are_numbered = len({tuple(name.letters) for name in names}) == 1
        may_be_one = len({name.run_numbers for name in names}) == 1 and not are_numbered
        if may_be_one and len(videos) <= _MOST_CAMERAS and self._are_equal(videos):
            whole = {path: Split("", self._names[path].text) for path in videos}
            yield [whole], self._is_named_as_run and _are_distinct(whole)

    def _share_lengths_across_cameras(self, videos: Sequence[Path], splits: Splits) -> bool:
        """As when each camera's file is stamped with its own starting time."""
        unnumbered = [p for p in videos if splits[p].camera and not self._names[p].run_numbers]
        return len({splits[path].camera for path in unnumbered}) > 1 and any(
            splits[one].camera != splits[other].camera and self._are_equal((one, other))
            for one, other in pairwise(sorted(unnumbered, key=self._length_s))
        )
