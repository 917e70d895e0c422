"""Describes a recording's streams: rates, encodings, gaps and clock trouble."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.limits import MAX_JOINTS
from stageguard_ros.core.overrides import Orientation
from stageguard_ros.core.plan.conditions import Condition
from stageguard_ros.core.samples import NS_PER_S, Frame, JointSample
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.recordings.bags.bag import Bag
from stageguard_ros.recordings.episode import Content, Episode, Selection, Stream
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.recordings.view import View
from stageguard_ros.sensors.intake import decode, stamp_ns, video_packet
from stageguard_ros.sensors.joint_disputes import JointDisputes
from stageguard_ros.sensors.video_decoder import Picture, VideoDecoder
from stageguard_ros.sensors.video_messages import is_raw, label_of

_GAP_NS = NS_PER_S
_LISTED = 20
_AS_PUBLISHED = View(Orientation.as_stored, "the topic, which is read as published")


@dataclass
class _Tally:
    stream: Stream
    first_ns: int | None = None
    last_ns: int = 0
    gaps: list[dict[str, float]] = field(default_factory=list)
    images: dict[str, str] = field(default_factory=dict)
    problems: dict[str, int] = field(default_factory=dict)
    ranges: dict[str, list[float]] = field(default_factory=dict)
    offset_ns: int | None = None
    _stamps: dict[tuple[str, ...], int] = field(default_factory=dict)
    _video: VideoDecoder = field(default_factory=VideoDecoder)
    _video_label: str = ""
    _disputes: JointDisputes = field(default_factory=JointDisputes)
    _dispute: str = ""

    def arrival(self, time_ns: int) -> None:
        if self.first_ns is None:
            self.first_ns = time_ns
        elif time_ns - self.last_ns > _GAP_NS and self.stream.content is not Content.OTHER:
            self.gaps.append({"start": self.last_ns / NS_PER_S, "end": time_ns / NS_PER_S})
        self.last_ns = time_ns

    def message(self, message: Any, received_ns: int) -> None:
        if self.stream.content is Content.JOINTS:
            self._stamp(stamp_ns(message), received_ns, tuple(message.name))
            self._joints(message, received_ns)
        elif packet := video_packet(message, received_ns):
            self._video_label = label_of(message)
            self._pictures(self._video.feed(packet))
        else:
            self._stamp(stamp_ns(message), received_ns)
            self._image(message)

    def positions(self, names: Sequence[str], positions: Iterable[float]) -> None:
        for name, position in zip(names, map(float, positions), strict=False):
            if math.isfinite(position) and (name in self.ranges or len(self.ranges) < MAX_JOINTS):
                low, high = self.ranges.get(name, (position, position))
                self.ranges[name] = [min(low, position), max(high, position)]

    def finish(self) -> None:
        self._pictures(self._video.finish())

    def problem(self, text: str) -> None:
        if text in self.problems or len(self.problems) < _LISTED:
            self.problems[text] = self.problems.get(text, 0) + 1

    def _stamp(self, stamp: int, received_ns: int, names: tuple[str, ...] = ()) -> None:
        last, self._stamps[names] = self._stamps.get(names, 0), stamp
        if not stamp:
            self.problem("zero stamps")
        elif stamp <= last:
            self.problem("repeated stamps" if stamp == last else "stamps that jump back")
        elif self.offset_ns is None:
            self.offset_ns = stamp - received_ns

    def _joints(self, message: Any, received_ns: int) -> None:
        names, positions = message.name, message.position
        if len(positions) != len(names):
            is_short = len(positions) < len(names)
            self.problem("names without positions" if is_short else "positions without names")
            return
        if any(position != position for position in positions):
            self.problem("NaN positions")
        self.positions(names, positions)
        if not self._dispute:
            self._disputes.hear(self.stream.name, names, positions, received_ns)
            if dispute := self._disputes.problem(received_ns):
                self._dispute, self.problems[dispute] = dispute, 0

    def _pictures(self, pictures: Iterable[Picture]) -> None:
        for picture in pictures:
            if picture.problem:
                self.problem(picture.problem)
                continue
            self._stamp(picture.stamp_ns, picture.received_ns)
            if len(self.images) < _LISTED:
                form = f"{self._video_label} {picture.resolution}"
                self.images[form] = form

    def _image(self, message: Any) -> None:
        raw = is_raw(message)
        form = label_of(message) + (f" {message.width}x{message.height}" if raw else "")
        if form not in self.images and len(self.images) < _LISTED:
            self.images[form] = form
            try:
                height, width = decode(message).shape[:2]
                self.images[form] += "" if raw else f" {width}x{height}"
            except StageGuardError as error:
                self.problems[str(error)] = 0

    def summary(self, reference: _Tally | None) -> dict[str, Any]:
        stream, problems = self.stream, [f"{p} ({n})" if n else p for p, n in self.problems.items()]
        span_s = (self.last_ns - (self.first_ns or 0)) / NS_PER_S
        rate_hz = stream.rate_hz or ((stream.count - 1) / span_s if span_s > 0 else None)
        if reference and self.offset_ns is not None and reference.offset_ns is not None:
            skew_ns = self.offset_ns - reference.offset_ns
            if abs(skew_ns) > _GAP_NS:
                problems.append(
                    f"its clock is {skew_ns / NS_PER_S:+.1f} s from that of {reference.stream.name}"
                )
        return {
            "name": stream.name,
            "type": stream.type,
            "count": stream.count,
            "rate_hz": None if rate_hz is None else round(rate_hz, 2),
            "rate_from": stream.rate_from,
            "orientation": stream.orientation,
            "orientation_from": stream.orientation_from,
            "encodings": list(self.images.values()),
            "joint_names": list(stream.joint_names),
            "joint_ranges": self.ranges,
            "effort_names": list(stream.effort_names),
            "gaps": self.gaps,
            "problems": problems,
        }


def inspect_streams(episode: Episode) -> list[dict[str, Any]]:
    """One summary for each stream. A bag is read to its end; other formats keep a fixed rate."""
    tallies = [_Tally(stream) for stream in episode.streams()]
    if isinstance(episode, Bag):
        _read_bag(episode, {(each.stream.name, each.stream.type): each for each in tallies})
    else:
        for tally in tallies:
            _read_column(episode, tally)
    stamped = [tally for tally in tallies if tally.offset_ns is not None]
    reference = min(stamped, key=lambda t: t.stream.content is not Content.CAMERA, default=None)
    return [tally.summary(reference) for tally in tallies]


def inspect_signals(rig: Rig, episode: Episode, names: Sequence[str]) -> list[dict[str, Any]]:
    """What conditions would read: at what share of decisions, within what range, or why not."""
    observations = rig.observe(episode, MonitorSettings.rate_hz) if names else ()
    moments = [observation.readings for observation in observations if not observation.problem]
    summaries = []
    for name in names:
        values = [readings[name] for readings in moments if name in readings]
        problems = Counter(filter(None, map(Condition(name).unknown, moments)))
        summaries.append(
            {
                "name": name,
                "known": round(len(values) / max(len(moments), 1), 3),
                "low": min(values, default=None),
                "high": max(values, default=None),
                "problems": [problem for problem, _ in problems.most_common(_LISTED)],
            }
        )
    return summaries


def _read_bag(bag: Bag, tallies: dict[tuple[str, str], _Tally]) -> None:
    for record in bag.records({name for name, _ in tallies}):
        tally = tallies[record.topic.name, record.topic.type]
        tally.arrival(record.received_ns - bag.start_ns)
        if tally.stream.content is not Content.OTHER and (message := bag.parse(record)):
            tally.message(message, record.received_ns)
    for tally in tallies.values():
        tally.finish()
        tally.stream = replace(tally.stream, rate_from="the messages' times of arrival")
        if tally.images:
            tally.stream = _AS_PUBLISHED.describe(tally.stream)


def _read_column(episode: Episode, tally: _Tally) -> None:
    stream = tally.stream
    if stream.content is Content.CAMERA:
        frame = next(episode.samples(Selection({"camera": stream.name})), None)
        if isinstance(frame, Frame):
            height, width = frame.load().shape[:2]
            tally.images[""] = f"{stream.type} {width}x{height}"
    elif stream.content is Content.JOINTS:
        try:
            for sample in episode.samples(Selection({}, (stream.name,))):
                if isinstance(sample, JointSample):
                    tally.positions(sample.names, sample.positions)
        except StageGuardError as error:  # Nothing may ever read this column.
            tally.problems[str(error)] = 0
