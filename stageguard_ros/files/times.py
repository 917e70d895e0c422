"""Times in a CSV file, as people type them and as spreadsheets rewrite them."""

import math
import re
from collections.abc import Collection

from stageguard_ros.core.errors import StageGuardError, brief

DAY_FRACTION = 0.01  # A quarter of an hour, as the number behind a spreadsheet's clock time.

# The labelling page reads times with these two patterns as well.
NUMBER = re.compile(r"([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?) ?(?:s|secs?|seconds?)?")
# A duration may come on day zero of a spreadsheet's calendar or of pandas', and on a 12-hour clock.
CLOCK = re.compile(
    r"(?:(?:0 days|(?:1899|1900|1970)-[0-9-]{5}|[0-9./]{4,6}(?:1899|1900))[ t])?"
    r"(?:([0-9]{1,4}):(?=[0-5]?[0-9]:))?([0-9]{1,4}):([0-5]?[0-9](?:\.[0-9]+)?)"
    r"(?: ?([ap])m)?"
)
_TWO_WAYS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}(?![0-9])")
_TIMECODE = re.compile(r"[0-9]+:[0-9]+:[0-9]+[:;][0-9]+")
_DATE = re.compile(r"[0-9]{1,4}([-/.][0-9]{1,2}[-/.][0-9]|[-.] ?[a-z]{3})|[a-z]{3}[-. ]+[0-9]")


def has_decimal_commas(times: Collection[str], delimiter: str) -> bool:
    """Whether a file shows that 4,125 is not in the thousands."""
    if any("," in text and "." not in text and not _TWO_WAYS.match(text) for text in times):
        return True
    return delimiter == ";" and not any("." in text for text in times)


def to_seconds(text: str, column: str) -> float:
    """From seconds, mm:ss or hh:mm:ss."""
    if _TWO_WAYS.match(text):
        raise StageGuardError(
            f"{column} is '{brief(text, 40)}', which reads two ways; use a decimal point"
        )
    plain = text.lower().replace(",", ".")
    if (number := NUMBER.fullmatch(plain)) and math.isfinite(seconds := float(number[1])):
        return seconds
    if (clock := CLOCK.fullmatch(plain)) and (clock[1] or not clock[4]):
        hours, minutes, rest, half = clock.groups("")
        whole_hours = int(hours) % 12 + 12 * (half == "p") if half else int(hours or 0)
        return round(3600 * whole_hours + 60 * int(minutes) + float(rest), 9)
    raise StageGuardError(
        f"{column} is '{brief(text, 40)}'{_taken_for(plain)}; write seconds from the episode's "
        "start as a plain number such as 2.5, or as mm:ss or hh:mm:ss"
    )


def _taken_for(text: str) -> str:
    if _TIMECODE.fullmatch(text):
        return ", a timecode whose frame rate is unknown"
    return ", a date, which a spreadsheet may have made of a number" * bool(_DATE.match(text))
