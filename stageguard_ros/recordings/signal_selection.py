"""Finds a robot file's signals among a recording's streams."""

from collections.abc import Sequence
from dataclasses import replace

from stageguard_ros.core.errors import listing
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.signals import SignalSource
from stageguard_ros.recordings.episode import Content, Stream
from stageguard_ros.recordings.selection import find_topic, is_bag


def find_signals(
    robot: Robot, streams: Sequence[Stream]
) -> tuple[dict[str, SignalSource], dict[str, str]]:
    """Those that are there, with their topics as the bag spells them, and why the rest are not."""
    kind = "topic" if is_bag(streams) else "column"
    present = [s.name for s in streams if s.count and s.content is not Content.CAMERA]
    found, missing = {}, {}
    for name, source in robot.signals.items():
        wanted = source.topic if kind == "topic" else source.column_name
        if not wanted:
            missing[name] = f"the robot file gives it no {kind}; add one"
        elif not (stream := find_topic(wanted, present)):
            missing[name] = (
                f"the recording has nothing on the {kind} {wanted}, only on "
                f"{listing(present)}; record it, or correct the robot file"
            )
        else:
            found[name] = replace(source, topic=stream) if kind == "topic" else source
    return found, missing
