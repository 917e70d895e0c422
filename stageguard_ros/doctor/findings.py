"""What one check found."""

from dataclasses import dataclass
from enum import Enum


class Level(str, Enum):
    OK = "ok"
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class Finding:
    """Unless all is well, `text` ends with the fix."""

    check: str
    level: Level
    text: str
