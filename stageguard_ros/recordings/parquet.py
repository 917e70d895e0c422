"""Parquet files, read a little at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.recordings.libraries import require

_PURPOSE = "reading LeRobot data sets"
_ROWS_AT_ONCE = 16
_BUFFER_BYTES = 1 << 20  # With no buffer, a whole row group's images are read at once.


def arrow() -> ModuleType:
    return require("pyarrow", _PURPOSE)


def parquet() -> ModuleType:
    return require("pyarrow.parquet", _PURPOSE)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    failures = (arrow().ArrowException, OSError)
    try:
        with path.open("rb") as stream:  # Arrow opens no path that is not UTF-8.
            yield parquet().ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    except failures as error:
        raise StageGuardError(
            f"{path} is damaged or missing ({error}); download it again"
        ) from error


def rows_where(path: Path, key: str, value: int, columns: Sequence[str]) -> Iterator[list[Any]]:
    """The values of `columns` in each row whose `key` has `value`."""
    with opened(path) as file:
        names = file.schema_arrow.names
        if absent := [column for column in (key, *columns) if column not in names]:
            raise StageGuardError(
                f"{path} has no column {listing(absent)}, only {listing(names)}; "
                "check 'features' in meta/info.json"
            )
        for group in range(file.num_row_groups):
            batches = partial(file.iter_batches, row_groups=[group], use_threads=False)
            left = sum(_keys(batch[key]).count(value) for batch in batches(columns=[key]))
            for batch in batches(_ROWS_AT_ONCE, columns=[key, *columns]) if left else ():
                if value in (keys := _keys(batch[key])):
                    cells = [batch[column].to_pylist() for column in columns]
                    yield from (row for its, *row in zip(keys, *cells, strict=True) if its == value)
                    if not (left := left - keys.count(value)):
                        break


def _keys(column: Any) -> list[Any]:
    """Some converters store a column of shape [1] as lists."""
    return [cell[0] if cell and isinstance(cell, list) else cell for cell in column.to_pylist()]
