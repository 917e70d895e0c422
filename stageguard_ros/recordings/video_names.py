"""Splits a video's name into the part that tells the run and the part that tells the camera."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

_TOKEN = re.compile(r"\d+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_RUN = re.compile(
    r"ep|eps|episode|run|demo|demonstration|trial|take|try|attempt|rollout|traj|trajectory|seed"
    r"|task|test|eval|clip|part|session|rec|recording|seq|sequence|env|step|epoch|iter"
)
_CAMERA = re.compile(r"cam|camera|webcam|view")  # Its own name or number stands beside it.
_PLACE = re.compile(
    r"front|rear|side|top|overhead|topdown|wrist|head|ego|exterior|external|ext|eye|rgb|colou?r"
    r"|depth|realsense|zed|kinect|(?!(?:p?re|over|inter)view).+view|.{3,}cam"
)
# These also name variants of a task, as in push_left.
_LOOSE = re.compile(
    r"left|right|high|low|back|bottom|up|down|cent(?:er|re)|middle|main|base|hand|gripper|table"
    r"|scene|third|person|laptop|phone|chest|shoulder|static"
)


@dataclass(frozen=True)
class Split:
    """`is_sure` if the words can hardly name anything but a camera."""

    run: str
    camera: str
    is_sure: bool = False


@dataclass(frozen=True)
class Name:
    """A file's stem, after its camera's folder if it has one."""

    text: str

    @cached_property
    def words(self) -> list[str]:
        return [token[0].lower() for token in self._tokens]

    @cached_property
    def run_numbers(self) -> tuple[str, ...]:
        """Those that a word such as `episode` announces."""
        marked = (self.words[index] for index in sorted(self._run_marks))
        return tuple(word for word in marked if word.isdecimal())

    @property
    def letters(self) -> list[str]:
        return [word for word in self.words if not word.isdecimal()]

    def by_camera_words(self) -> Split:
        words = self.words
        known = {i for i, word in enumerate(words) if _PLACE.fullmatch(word)}
        is_sure = bool(known)
        known |= {i for i, word in enumerate(words) if _LOOSE.fullmatch(word)}
        known |= {i for i, word in enumerate(words) if word == "in" and {i - 1, i + 1} <= known}
        taken = set(known)
        for index in (i for i, word in enumerate(words) if _CAMERA.fullmatch(word)):
            is_named = bool({index - 1, index + 1} & known)
            taken |= {index, *self._label_of(index, is_named)}
            is_sure |= is_named or "/" in self.text
        return self._split(taken, is_sure)

    def by_listed(self, cameras: Sequence[str]) -> Split:
        """The camera that names its folder, or else the longest and last that is whole words."""
        folder, found = Name(self.text.rpartition("/")[0]).words, []
        for camera in cameras:
            wanted = Name(camera).words
            for start in range(len(self.words) if wanted else 0):
                if self.words[start : start + len(wanted)] == wanted:
                    found.append((wanted == folder, len(wanted), start, camera))
        if not found:
            return self._split(())
        is_folder, count, start, camera = max(found)
        starts = [0] if is_folder else [start]
        if is_folder and Name(camera).letters:  # The file may repeat its folder's name.
            starts.append(start)
        taken = {first + offset for first in starts for offset in range(count)}
        return Split(self._split(taken).run, camera, is_sure=True)

    def after(self, run: Name) -> Split | None:
        """What follows the name of `run`, if that could be a camera's."""
        first = len(words := run.words)
        rest = range(first, len(self.words))
        fits = self.words[:first] == words and rest and not self.words[first].isdecimal()
        return self._split(rest) if fits and self._run_marks.isdisjoint(rest) else None

    def after_number(self) -> Split:
        """The words after the run's number, as in `episode_3_alpha`."""
        numbers = [i for i, word in enumerate(self.words) if word.isdecimal()]
        last = next((i for i in numbers if i + 1 not in numbers), len(self.words))
        last = max([last, *self._run_marks])
        rest = range(last + 1, len(self.words))
        return self._split(rest if rest and not self.words[rest[0]].isdecimal() else ())

    def by_position(self, part: slice) -> Split:
        return self._split({*range(len(self.words))[part]} - self._run_marks)

    def by_letters(self) -> Split:
        letters = {i for i, word in enumerate(self.words) if not word.isdecimal()}
        return self._split(letters - self._run_marks)

    @cached_property
    def _tokens(self) -> list[re.Match[str]]:
        return list(_TOKEN.finditer(self.text))

    @cached_property
    def _run_marks(self) -> set[int]:
        """The places of `episode_3` and its like."""
        words = self.words
        starts = [
            i for i, w in enumerate(words[:-1]) if _RUN.fullmatch(w) and words[i + 1].isdecimal()
        ]
        return {place for start in starts for place in (start, start + 1)}

    def _label_of(self, index: int, is_named: bool) -> Iterator[int]:
        """The place of what tells this camera from others: `0` in `cam0`, `desk` in `desk_cam`."""
        before, after = ["", *self.words][index], [*self.words, ""][index + 1]
        if after.isdecimal():
            is_joined = self._tokens[index].end() == self._tokens[index + 1].start()
            if len(after) <= 2 and (is_joined or not is_named):
                yield index + 1
                return
        if is_named:
            return
        if after.isalpha() and not _RUN.fullmatch(after) and not self._ends_folder(index):
            yield index + 1
        elif before.isalpha() and not _RUN.fullmatch(before):
            yield index - 1

    def _ends_folder(self, index: int) -> bool:
        return self.text[self._tokens[index].end() :].startswith("/")

    def _split(self, camera: Collection[int], is_sure: bool = False) -> Split:
        run = [index for index in range(len(self.words)) if index not in camera]
        folder = self.text.rpartition("/")[0]
        return Split(self._join(run), folder or self._join(sorted(camera)), is_sure)

    def _join(self, places: Sequence[int]) -> str:
        """Neighbours keep what stood between them."""
        text = ""
        for place in places:
            token = self._tokens[place]
            start = self._tokens[place - 1].end() if place - 1 in places else None
            gap = "_" * bool(text) if start is None else self.text[start : token.start()]
            text += gap.replace("/", "_") + token[0]
        return text
