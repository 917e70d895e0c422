"""A bag's records as messages."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings.bags.compression import unwrap_message
from stageguard_ros.recordings.bags.definitions import defined_types, standard_types
from stageguard_ros.recordings.bags.storage import ROS1, Record
from stageguard_ros.sensors.video_messages import VIDEO_TYPES

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

_CDR_HEADER_BYTES = 4


def standard_message(record: Record) -> Any:
    """None if it does not parse. As ROS does, it ignores bytes after the message's end.

    The RealSense SDK puts some there.
    """
    topic = record.topic
    types = standard_types(topic.encoding)
    if topic.kind in VIDEO_TYPES:  # Their fields differ between releases.
        types = defined_types(topic.kind, topic.encoding, topic.definition)
    return _deserialize(record, types, is_exact=False)


def defined_message(record: Record) -> Any:
    """Of any type. Bytes that are left over show a wrong definition, so they are an error."""
    topic = record.topic
    types = defined_types(topic.kind, topic.encoding, topic.definition)
    if (message := _deserialize(record, types, is_exact=True)) is None:
        raise StageGuardError(f"a message on {topic.name} does not parse; check its publisher")
    return message


def ros1_as_cdr(record: Record) -> bytes | None:
    """For a type that ROS 2 has too. None if it does not parse."""
    types, kind = standard_types("cdr"), record.topic.kind
    try:
        end, _ = types.get_msgdef(kind).getsize_ros1_to_cdr(record.data, 0, None, 0, types)
        return bytes(types.ros1_to_cdr(record.data[:end], kind))
    except Exception:  # The library reports bad bytes with whichever error they cause.
        return None


def _deserialize(record: Record, types: Typestore, is_exact: bool) -> Any:
    kind, is_ros1 = record.topic.kind, record.topic.encoding == ROS1
    try:
        data = unwrap_message(record.data)
        if is_exact:
            return (types.deserialize_ros1 if is_ros1 else types.deserialize_cdr)(data, kind)
        codec = types.get_msgdef(kind)
        if is_ros1:
            return codec.deserialize_ros1(data, 0, codec.cls, types)[0]
        read = {b"\0\0": codec.deserialize_cdr_be, b"\0\1": codec.deserialize_cdr_le}[data[:2]]
        return read(data[_CDR_HEADER_BYTES:], 0, codec.cls, types)[0]
    except StageGuardError:  # The decompressor is not installed.
        raise
    except Exception:  # The library reports bad bytes with whichever error they cause.
        return None
