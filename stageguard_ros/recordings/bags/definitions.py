"""Message types as a bag defines them, so that a robot's own need not be installed."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from types import ModuleType
from typing import TYPE_CHECKING

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings.bags.storage import ROS1
from stageguard_ros.recordings.libraries import require
from stageguard_ros.sensors.video_messages import COMPRESSED_VIDEO, FFMPEG_PACKET

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

_IDL_PART = re.compile(r"^=+\nIDL: .*\n", re.MULTILINE)
_INCLUDE = re.compile(r"^#include .*", re.MULTILINE)  # The library refuses it.
# For Humble's sqlite3 files, which hold no definitions.
_VIDEO_FIELDS = {
    COMPRESSED_VIDEO: "builtin_interfaces/Time timestamp,string frame_id,uint8[] data,"
    "string format",
    FFMPEG_PACKET: "std_msgs/Header header,int32 width,int32 height,string encoding,uint64 pts,"
    "uint8 flags,bool is_bigendian,uint8[] data",
}


def _library() -> ModuleType:
    return require("rosbags.typesys", "reading bags")


@cache
def standard_types(encoding: str) -> Typestore:
    library = _library()
    release = library.Stores.ROS1_NOETIC if encoding == ROS1 else library.Stores.ROS2_HUMBLE
    types: Typestore = library.get_typestore(release)
    for kind, fields in _VIDEO_FIELDS.items():
        types.register(library.get_types_from_msg(fields.replace(",", "\n"), kind))
    return types


@lru_cache(maxsize=64)
def defined_types(kind: str, encoding: str, definition: str) -> Typestore:
    """The bag's own definition comes first, as standard types too differ between releases."""
    if not definition.strip():
        if kind not in (standard := standard_types(encoding)).types:
            raise StageGuardError(
                f"the bag does not define {kind}; record it as MCAP, which stores definitions"
            )
        return standard
    library = _library()
    types: Typestore = library.get_typestore(library.Stores.EMPTY)
    try:
        if not re.fullmatch(r"\w+(/\w+)+", kind):  # The library builds Python source from it.
            raise ValueError("its name is not valid")
        if parts := _IDL_PART.split(_INCLUDE.sub("", definition))[1:]:
            defined = map(library.get_types_from_idl, parts)
            types.register({name: its for part in defined for name, its in part.items()})
        else:
            types.register(library.get_types_from_msg(definition, kind))
    except Exception as error:  # Its parsers have errors of their own.
        raise StageGuardError(
            f"the bag's definition of {kind} does not parse; record it again"
        ) from error
    return types
