"""A topic on which the robot named the stage that it was at."""

from dataclasses import replace

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.plan.task import END
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.recordings.bags.bag import Bag
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.labels.spans import Span, between_changes
from stageguard_ros.recordings.selection import find_topic


def topic_spans(entry: Entry, topic: str) -> list[Span]:
    """A name holds until another, or until an empty text or `end` completes it."""
    if not isinstance(bag := entry.episode, Bag):
        raise StageGuardError("is not a bag, so it has no topics; choose another --labels")
    texts = [s.name for s in bag.streams() if s.type.replace("/msg/", "/") == "std_msgs/String"]
    if not (found := find_topic(topic, texts)):
        raise StageGuardError(
            f"has no std_msgs/String topic {topic}; its text topics are {listing(texts)}"
        )
    changes = []
    for record in bag.records([found]):
        if (message := bag.parse(record)) is None:
            raise StageGuardError(f"a message on {topic} does not parse; use a labels file")
        name = message.data.strip()
        changes.append(
            ((record.received_ns - bag.start_ns) / NS_PER_S, name if name != END else "")
        )
    spans = between_changes(changes, (bag.end_ns - bag.start_ns) / NS_PER_S)
    if changes and changes[-1][1]:  # The recording stopped with the stage still under way.
        spans[-1] = replace(spans[-1], finished=False)
    return spans
