"""An episode's name in a CSV file, which must match its recording after a spreadsheet's changes."""

import re
import unicodedata
from collections.abc import Iterable
from typing import TypeVar

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.text import legible

COMMENT = "#"

T = TypeVar("T")


def _plain(name: str) -> str:
    """What a cell keeps of a name. One of spaces alone is spelled out, or the cell were empty."""
    text = " ".join(legible(name).split()) or "".join(f"\\x{ord(each):02x}" for each in name)
    return unicodedata.normalize("NFC", text)


def episode_cell(name: str) -> str:
    """What is written. An apostrophe keeps the row from being a comment."""
    text = _plain(name)
    return f"'{text}" if text.startswith(COMMENT) else text


def episode_key(name: str) -> str:
    """The same for a recording's name and its cell. A spreadsheet turns 007 into 7 or 7.0."""
    text = re.sub(r"^'+ ?(?=[=+\-@#])", "", _plain(name))
    number = re.fullmatch(r"([0-9]+)([.,]0+)?", text)
    return (number[1].lstrip("0") or "0") if number else text


class ByEpisode(dict[str, T]):
    """Keyed by `episode_key`. `in` and indexing also take a recording's own name."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(episode_key(str(name)))

    def __getitem__(self, name: str) -> T:
        return super().__getitem__(episode_key(name))


def check_names_differ(names: Iterable[str]) -> None:
    """Raises if two episodes would get each other's rows."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(episode_key(name), name)) != name:
            raise StageGuardError(
                f"a labels or outcomes file cannot tell {other!a} from {name!a}, since "
                "spreadsheets change spaces, accents and leading zeros; rename one"
            )
