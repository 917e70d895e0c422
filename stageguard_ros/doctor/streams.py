"""Checks of what was heard on the monitor's topics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from stageguard_ros.core.errors import listing
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.doctor.findings import Finding, Level

_MOST_LOST = 0.05
_FEWEST = 5
_TRANSPORT = "give DDS more shared memory (see docs/topics.md), or publish compressed images"


@dataclass
class Stream:
    """`offers` has each publisher's type, and whether it is reliable. Times are the ROS clock's."""

    topic: str
    is_camera: bool
    offers: list[tuple[str, bool]] = field(default_factory=list)
    stamps_ns: list[int] = field(default_factory=list)
    arrivals_ns: list[int] = field(default_factory=list)
    nodes: list[str] = field(default_factory=list)  # Those that publish it.


def check_topic(stream: Stream, usable: Sequence[str], others: Sequence[str]) -> Finding:
    """`others` are the topics around that have a `usable` type."""
    flag = "camera_topics" if stream.is_camera else "joint_topics"
    kinds = [kind for kind, _ in stream.offers]
    if not kinds:
        fix = f"set {flag} if you meant {listing(others)}" if others else "check ROS_DOMAIN_ID"
        return Finding("topics", Level.FAIL, f"nobody publishes {stream.topic}; start it, or {fix}")
    if not set(kinds) & set(usable):
        text = f"{stream.topic} is a {kinds[0]}; set {flag} to a topic of {listing(usable)}"
        return Finding("topics", Level.FAIL, text)
    if len(stream.stamps_ns) < _FEWEST:
        text = (
            f"{stream.topic} has a publisher, but {len(stream.stamps_ns)} usable messages came; "
            "check its driver, the QoS and any joint names, or listen for more --seconds"
        )
        return Finding("topics", Level.FAIL, text)
    senders = f", from {listing(sorted(stream.nodes))}" if len(stream.nodes) > 1 else ""
    return Finding("topics", Level.OK, f"{stream.topic}: {len(stream.stamps_ns)} messages{senders}")


def check_qos(stream: Stream, reliability: str) -> Iterator[Finding]:
    if all(is_reliable for _, is_reliable in stream.offers):
        return
    if reliability == "reliable":
        text = f"{stream.topic} is best effort, so it cannot be heard; set reliability to auto"
        yield Finding("qos", Level.FAIL, text)
    else:
        yield Finding("qos", Level.OK, f"{stream.topic} is best effort, and is heard as such")


def check_frames(stream: Stream, rate_hz: float) -> Iterator[Finding]:
    """The camera's period is taken from the shorter gaps between its stamps."""
    stamps_ns = stream.stamps_ns if any(stream.stamps_ns) else stream.arrivals_ns
    gaps_s = np.diff(stamps_ns) / NS_PER_S
    if len(gaps_s := gaps_s[gaps_s > 0]) < _FEWEST - 1:
        return
    missing = ((gaps_s / np.percentile(gaps_s, 20) - 0.25).round() - 1).clip(0).sum()
    lost, heard_hz = missing / (missing + len(gaps_s)), 1 / gaps_s.mean()
    text = f"{stream.topic} arrives at {heard_hz:.1f} Hz, with {lost:.0%} of its frames lost"
    if gaps_s.max() > MonitorSettings.stale_s:
        text = f"{text} and a gap of {gaps_s.max():.1f} s, which is `blind`; {_TRANSPORT}"
        yield Finding("frames", Level.FAIL, text)
    elif lost > _MOST_LOST:
        yield Finding("frames", Level.WARN, f"{text}; {_TRANSPORT}")
    elif heard_hz < 0.9 * rate_hz:
        yield Finding("frames", Level.WARN, f"{text}; speed it up, or lower rate_hz")
    else:
        yield Finding("frames", Level.OK, text)


def check_clocks(streams: Sequence[Stream]) -> Iterator[Finding]:
    ages_s, troubles = {}, []
    for each in (each for each in streams if len(each.stamps_ns) >= _FEWEST):
        stamps_ns = np.array(each.stamps_ns)
        if not stamps_ns.any():
            text = "has zero stamps, so its times of arrival are used; stamp it in its driver"
            troubles.append(Finding("clocks", Level.WARN, f"{each.topic} {text}"))
        elif stamps_ns[-1] <= stamps_ns[0]:
            text = f"the stamps of {each.topic} do not advance; check its driver and /clock"
            troubles.append(Finding("clocks", Level.FAIL, text))
        else:
            ages_s[each.topic] = float(np.median(each.arrivals_ns - stamps_ns)) / NS_PER_S
    if ages_s:
        first, last = min(ages_s, key=ages_s.__getitem__), max(ages_s, key=ages_s.__getitem__)
        if (skew_s := ages_s[last] - ages_s[first]) > 1 / MonitorSettings.rate_hz:
            text = (
                f"the stamps of {last} are {skew_s:.1f} s behind those of {first}; "
                "synchronise their computers, for instance with chrony"
            )
            troubles.append(Finding("clocks", Level.WARN, text))
        elif abs(ages_s[last]) > MonitorSettings.stale_s:
            text = (
                f"all stamps are {-ages_s[last]:+.1f} s from this computer's time; unless this is "
                "a bag or a simulator, synchronise the clocks"
            )
            troubles.append(Finding("clocks", Level.WARN, text))
        elif not troubles:
            yield Finding("clocks", Level.OK, f"the stamps agree to {1000 * skew_s:.0f} ms")
    yield from troubles
