"""What the readers of MCAP, sqlite3 and ROS 1 files have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from stageguard_ros.core.errors import listing

Warn = Callable[[str], None]

ROS1 = "ros1"  # A topic's encoding, where ROS 2 has "cdr".

_CUT_SHORT = " is cut short or damaged; the data before that point is used"
_PARTS_MISSING = "metadata.yaml lists parts that are missing: "


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    encoding: str
    definition: str = field(default="", compare=False)  # Of the type, if the bag holds it.

    @property
    def kind(self) -> str:
        """The type as ROS 2 spells it."""
        return self.type if "/msg/" in self.type else self.type.replace("/", "/msg/", 1)


@dataclass(frozen=True)
class Record:
    topic: Topic
    received_ns: int
    data: bytes


@dataclass(frozen=True)
class Contents:
    """How many messages each topic has, and when the first and the last of all arrived."""

    counts: dict[Topic, int]
    start_ns: int = 0
    end_ns: int = 0

    @classmethod
    def of(cls, parts: Iterable[Contents]) -> Contents:
        counts = Counter[Topic]()
        span: list[int] = []
        for part in parts:
            counts.update(part.counts)
            if any(part.counts.values()):
                span = [min([part.start_ns, *span]), max([part.end_ns, *span])]
        return cls(counts, *span)


@dataclass(frozen=True)
class Storage(ABC):
    """One file of a bag. Damage ends the reading with a warning, after all that is whole."""

    _path: Path
    _warn: Warn

    @abstractmethod
    def contents(self) -> Contents: ...

    @abstractmethod
    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """In order of time, however the file is laid out."""


def count(records: Iterator[Record]) -> Contents:
    return Contents.of(Contents({r.topic: 1}, r.received_ns, r.received_ns) for r in records)


def cut_short(path: Path) -> str:
    return path.name + _CUT_SHORT


def parts_missing(names: Iterable[str]) -> str:
    return _PARTS_MISSING + listing(names)


def was_cut_short(warnings: Iterable[str]) -> bool:
    return any(each.endswith(_CUT_SHORT) or each.startswith(_PARTS_MISSING) for each in warnings)
