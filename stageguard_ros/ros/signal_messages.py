"""Makes messages of a data set's signals, for a player that has only their numbers."""

import logging
import math
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from geometry_msgs.msg import Wrench, WrenchStamped
from std_msgs.msg import Float64

from stageguard_ros.core.errors import listing
from stageguard_ros.core.samples import SignalSample
from stageguard_ros.core.signals import SignalSource, by_topic
from stageguard_ros.ros.conversions import to_header

_VECTORS = ("force", "torque")
_COMPONENTS = [f"{vector}.{axis}" for vector in _VECTORS for axis in "xyz"]
_FIELDS = {
    Float64: {"data"},
    Wrench: {*_VECTORS, *_COMPONENTS},
    WrenchStamped: {f"wrench.{field}" for field in (*_VECTORS, *_COMPONENTS)},
}

_log = logging.getLogger(__name__)


class SignalMessages:
    """A topic's type is the one that has the fields which the robot file reads from it."""

    def __init__(self, sources: Mapping[str, SignalSource]) -> None:
        self._sources = by_topic(sources)
        self.topics: dict[str, Any] = {}
        for topic, its in self._sources.items():
            fields = {source.field for source in its.values()}
            if topic and (kinds := [kind for kind, own in _FIELDS.items() if fields <= own]):
                self.topics[topic] = kinds[0]
            else:
                _log.warning(
                    "Not playing %s, which needs a topic with the field 'data' or a wrench's",
                    listing(its),
                )

    def of(self, sample: SignalSample, stamp_ns: int) -> Iterator[tuple[str, Any]]:
        for topic, kind in self.topics.items():
            message = kind(header=to_header(stamp_ns)) if kind is WrenchStamped else kind()
            sources = self._sources[topic]
            for name in sorted(sources, key=lambda name: sources[name].field.endswith(_VECTORS)):
                _put(message, sources[name].field, sample.values.get(name, math.nan))
            yield topic, message


def _put(message: Any, field: str, value: float) -> None:
    """A vector gets its length after its components, on an axis that none of them took."""
    *path, last = field.split(".")
    holder = reduce(getattr, path, message)
    if last in _VECTORS:
        holder = getattr(holder, last)
        rest = value**2 - (holder.x**2 + holder.y**2 + holder.z**2)
        value = math.sqrt(max(rest, 0.0))
        last = next((axis for axis in "xyz" if not getattr(holder, axis)), "")
    if last:
        setattr(holder, last, float(value))
