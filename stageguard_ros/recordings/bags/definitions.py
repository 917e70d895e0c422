"""Message types as a bag defines them, so that a robot's own need not be installed."""

import re
from functools import cache, lru_cache

from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings.bags.ros1_storage import ENCODING as ROS1

_IDL_PART = re.compile(r"^=+\nIDL: .*\n", re.MULTILINE)
_INCLUDE = re.compile(r"^#include .*", re.MULTILINE)  # The library refuses it.


@cache
def standard_types(encoding: str) -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC if encoding == ROS1 else Stores.ROS2_HUMBLE)


@lru_cache(maxsize=64)
def defined_types(kind: str, encoding: str, definition: str) -> Typestore:
    """The bag's own definition comes first, as standard types too differ between releases."""
    if not definition.strip():
        if kind not in (standard := standard_types(encoding)).types:
            raise StageGuardError(
                f"the bag does not define {kind}; record it as MCAP, which stores definitions"
            )
        return standard
    types = get_typestore(Stores.EMPTY)
    try:
        if not re.fullmatch(r"\w+(/\w+)+", kind):  # The library builds Python source from it.
            raise ValueError("its name is not valid")
        if parts := _IDL_PART.split(_INCLUDE.sub("", definition))[1:]:
            types.register({k: v for part in parts for k, v in get_types_from_idl(part).items()})
        else:
            types.register(get_types_from_msg(definition, kind))
    except Exception as error:  # Its parsers have errors of their own.
        raise StageGuardError(
            f"the bag's definition of {kind} does not parse; record it again"
        ) from error
    return types
