"""The one interface through which every kind of recording is read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Protocol

from stageguard_ros.core.samples import Sample
from stageguard_ros.core.signals import SignalSource


class Content(Enum):
    CAMERA = "camera"
    JOINTS = "joints"
    OTHER = "other"


@dataclass(frozen=True)
class Stream:
    """A bag's topic, or a data set's column."""

    name: str
    type: str
    count: int
    content: Content = Content.OTHER
    joint_names: tuple[str, ...] = ()
    rate_hz: float | None = None  # Where the format fixes it.
    effort_names: tuple[str, ...] = ()  # The joints whose efforts come with their positions.
    rate_from: str = ""  # Where `rate_hz` came from.
    orientation: str = ""  # What is done to a camera's images to set them upright.
    orientation_from: str = ""
    file_stem: str = ""  # Of a video. An older bundle or robot file names its camera so.


@dataclass(frozen=True)
class Selection:
    """The streams to read: one for each named camera, those with joints, and the signals'.

    Messages that have none of the `needed_joints`, if any are named, may be passed over.
    """

    cameras: Mapping[str, str]
    joints: tuple[str, ...] = ()
    needed_joints: frozenset[str] = field(default=frozenset(), compare=False)
    signals: Mapping[str, SignalSource] = field(default_factory=dict)


class Episode(Protocol):
    """One recorded run. Making one reads little or nothing, and it holds no open file."""

    @property
    def id(self) -> int | str:
        """Its number in a data set, or the name of its bag."""

    @property
    def files(self) -> tuple[Path, ...]: ...

    @property
    def start_ns(self) -> int:
        """When it began by the recorder's clock, or 0 where the format does not say."""

    @property
    def warnings(self) -> list[str]:
        """What reading has had to skip or correct so far."""

    def streams(self) -> tuple[Stream, ...]: ...

    def samples(self, selection: Selection) -> Iterator[Sample]:
        """In order of arrival, stamped from the episode's start. Memory use is bounded."""
