"""CSV files: read as spreadsheets save them, and written so that they are safe to open in one."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, brief, listing, located
from stageguard_ros.core.fields import Fields
from stageguard_ros.files.episode_names import COMMENT, episode_key
from stageguard_ros.files.text import read_text
from stageguard_ros.files.times import has_decimal_commas

Row = dict[str, str]

_FORMULA_STARTS = ("=", "+", "-", "@")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 20
_MAX_BYTES = 64 << 20
_MAX_LINES = 1_100_000  # A spreadsheet may save all its 2**20 rows, though they are empty.
_MAX_ROWS = 200_000
_MAX_ROW_CHARACTERS = 100_000
_MAX_EPISODE_CHARACTERS = 1000


@dataclass(frozen=True)
class Layout:
    """The columns of a kind of file. `check` sees its header first, and may raise."""

    needed: tuple[str, ...]
    optional: tuple[str, ...]
    times: tuple[str, ...]
    newest_version: int
    check: Callable[[list[str]], None] = lambda _: None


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


def at_line(line: int) -> AbstractContextManager[None]:
    """For errors that may quote a cell of any length."""
    return located(f"line {line}", most=400)


def episode_of(row: Row) -> str:
    if not (name := row["episode"]):
        raise StageGuardError("the episode is empty; fill it in on every row")
    if len(name) > _MAX_EPISODE_CHARACTERS:
        raise StageGuardError(
            f"the episode is {len(name)} characters long; give a recording's name or number"
        )
    return episode_key(name)


def read_rows(path: Path, layout: Layout, episodes: Iterable[str] = ()) -> list[tuple[int, Row]]:
    """Each row with its line. One that starts with # is a comment, unless it names an episode."""
    text = read_text(path, _MAX_BYTES)
    if text.count("\n") > _MAX_LINES:
        raise StageGuardError(
            f"is over the limit of {_MAX_LINES:,} lines; remove the empty ones, or split it"
        )
    first, delimiter, header = _find_header(text, layout)
    if twice := [name for name in (*layout.needed, "outcome") if header.count(name) > 1]:
        raise StageGuardError(f"has two '{twice[0]}' columns; remove one")
    layout.check(header)
    known = {*layout.needed, *layout.optional, "version"}
    places = {name: place for place, name in enumerate(header) if name in known}
    keys, rows = {episode_key(name) for name in episodes}, []
    for line, cells in _records(text, first, delimiter):
        if _is_comment(cells[0], keys if places["episode"] == 0 else ()):
            continue
        if "".join(cells[len(header) :]).strip():
            raise StageGuardError(
                f"line {line} has more cells than the header; name every column, "
                "write decimals with a point, and quote text that holds a comma"
            )
        row = {name: _tidy(cells[at]) if at < len(cells) else "" for name, at in places.items()}
        if any(_name(row[name]) != name for name in layout.needed):  # Not the header again.
            rows.append((line, row))
    _check_versions(rows, layout.newest_version)
    times = [(row, name) for _, row in rows for name in layout.times if name in row]
    if has_decimal_commas({row[name] for row, name in times}, delimiter):
        for row, name in times:
            row[name] = row[name].replace(",", ".")
    return rows


def _tidy(cell: str) -> str:
    return _original(" ".join(cell.split()))


def _is_comment(cell: str, episodes: Collection[str]) -> bool:
    return cell.lstrip().startswith(COMMENT) and episode_key(cell) not in episodes


def _check_versions(rows: Sequence[tuple[int, Row]], newest: int) -> None:
    for version, line in {row.get("version", ""): line for line, row in reversed(rows)}.items():
        cells = {"version": version.replace(",", ".")}
        Fields(cells, f"line {line}", cells).require_version(newest)


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _records(text: str, skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Those that are not blank, after some lines, each with the line that it ends on."""
    line, length, count = skipped, 0, 0

    def lines() -> Iterator[str]:
        nonlocal line, length
        for each in islice(_lines(text), skipped, None):
            line, length = line + 1, length + len(each)
            if length > _MAX_ROW_CHARACTERS:
                raise StageGuardError(
                    f"line {line} ends a row of over {_MAX_ROW_CHARACTERS:,} characters; "
                    "shorten it, or close its quotes"
                )
            yield each

    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True):
            length = 0
            if not "".join(cells).strip():
                continue
            if (count := count + 1) > _MAX_ROWS:
                raise StageGuardError(f"is over the limit of {_MAX_ROWS:,} rows; split it")
            yield line, cells
    except csv.Error as error:
        raise StageGuardError(f"line {line} is not valid CSV ({error}); check quotes") from error


def _name(cell: str) -> str:
    name = re.sub(r"[ -]+", "_", cell.strip().lower())
    return name.removesuffix("_(s)") if name.endswith("_(s)") else name.removesuffix("_s")


def _find_header(text: str, layout: Layout) -> tuple[int, str, list[str]]:
    """With its line and its delimiter."""
    needed, nearest = {*layout.needed}, list[str]()
    for number, line in enumerate(islice(_lines(text), _HEADER_WITHIN_LINES), start=1):
        for delimiter in _DELIMITERS:
            cells = csv.reader(
                [line[:_MAX_ROW_CHARACTERS]], delimiter=delimiter, skipinitialspace=True
            )
            header = [_name(cell) for cell in next(cells, [])]
            if needed <= {*header}:
                return number, delimiter, header
            nearest = max(nearest, header, key=lambda names: len(needed & {*names}))
    if not nearest:
        raise StageGuardError(f"has no header; start it with {','.join(layout.needed)}")
    missing = " or ".join(f"'{name}'" for name in layout.needed if name not in nearest)
    raise StageGuardError(
        f"has no {missing} column, only {listing(brief(name, 20) for name in nearest if name)}; "
        f"the header needs {','.join(layout.needed)}{_other_kind(nearest, needed)}"
    )


def _other_kind(header: Collection[str], needed: Collection[str]) -> str:
    """Labels and outcomes files are easily swapped."""
    has_times = any(name.startswith(("start", "end")) for name in header)
    if "start" in needed:
        is_other = "outcome" in header and not has_times
        return ". If it has an outcome for each run, give it as --outcomes" * is_other
    return ". If its rows are stages, give it as --labels" * has_times
