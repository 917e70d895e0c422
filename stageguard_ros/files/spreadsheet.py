"""CSV files: read as spreadsheets save them, and written so that they are safe to open in one."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.fields import Fields, to_number
from stageguard_ros.files.text import read_text

_FORMULA_STARTS = ("=", "+", "-", "@")
_MAX_BYTES = 64 << 20
_HEADER_WITHIN_LINES = 20


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _original(cell: str) -> str:
    """The text of a cell, without the mark that made it inert."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell


def csv_bytes(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    stream = io.StringIO()
    writer = csv.DictWriter(stream, columns)
    writer.writeheader()
    writer.writerows({key: _inert(cell) for key, cell in row.items()} for row in rows)
    # Without a byte-order mark Excel misreads what is not ASCII. With one, simple readers stumble.
    text = stream.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="replace")


def episode_key(text: str) -> str:
    """A spreadsheet turns 007 into 7 or 7.0, so numbers are compared as numbers."""
    if not text:
        raise StageGuardError("the episode is empty; fill it in on every row")
    number = re.fullmatch(r"([0-9]+)([.,]0+)?", text)
    return str(int(number[1])) if number else text


def to_seconds(text: str, column: str) -> float:
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", text):
        raise StageGuardError(f"{column} is '{text}', which reads two ways; use a decimal point")
    return to_number(text.replace(",", "."), f"{column} (in seconds)")


def read_rows(
    path: Path,
    columns: Sequence[str],
    newest: int,
    check: Callable[[list[str]], None] | None = None,
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with its line. The header must have `columns`, and pass `check`."""
    lines = read_text(path, _MAX_BYTES).split("\n")
    first, delimiter, header = _find_header(lines, columns)
    if twice := [name for name in (*columns, "outcome") if header.count(name) > 1]:
        raise StageGuardError(f"has two '{twice[0]}' columns; remove one")
    if check:
        check(header)
    body = io.StringIO("\n".join(lines[first + 1 :]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for raw in reader:
            line = first + 1 + reader.line_num
            cells = [_original(" ".join(cell.split())) for cell in raw]
            if not any(cells) or cells[0].startswith("#") or _names(cells) == header:
                continue
            if any(cells[len(header) :]):
                raise StageGuardError(
                    f"line {line} has more cells than the header; "
                    "write decimals with a point, and quote text that holds a comma"
                )
            row = dict(zip(header, cells + [""] * len(header), strict=False))
            version = {"version": row.get("version", "").replace(",", ".")}
            Fields(version, f"line {line}", ["version"]).require_version(newest)
            yield line, row
    except csv.Error as error:
        line = first + 1 + reader.line_num
        raise StageGuardError(f"line {line} is not valid CSV ({error}); check quotes") from error


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"_(s|\(s\))$", "", re.sub(r"[ -]+", "_", c.strip().lower())) for c in cells]


def _find_header(lines: list[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in ",;\t|":
            cells = csv.reader([line[:4096]], delimiter=delimiter, skipinitialspace=True)
            header = _names(next(cells, []))
            if set(columns) <= set(header):
                return number, delimiter, header
    other = ", or if it has an outcome for each run, give it as --outcomes" * ("stage" in columns)
    raise StageGuardError(f"has no header; start it with {','.join(columns)}{other}")
