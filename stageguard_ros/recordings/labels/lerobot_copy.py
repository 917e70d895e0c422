"""Writes subtasks into a copy of a LeRobot data set, as rows of `language_persistent`."""

import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.fields import check_version
from stageguard_ros.files.atomic import atomic_folder, write_json
from stageguard_ros.files.labels_file import MODEL_LABELLED
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.labels.lerobot import language_spans
from stageguard_ros.recordings.lerobot import LeRobotEpisode
from stageguard_ros.recordings.parquet import arrow, parquet

RECORD, RECORD_VERSION = "meta/stageguard.json", 1

_PERSISTENT, _EVENTS = "language_persistent", "language_events"
_NOT_COPIED = (".git", ".cache")  # They would claim that the copy's files are the source's.
_CARD_NOTE = f"\nThe subtasks of the episodes in `{RECORD}` are {MODEL_LABELLED}, by StageGuard.\n"

Row = dict[str, Any]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Subtasks:
    """For each frame of an episode, its subtask or an empty text, and whether that was seen."""

    texts: Sequence[str]
    seen: Sequence[bool]

    @property
    def labelled_frames(self) -> int:
        return sum(bool(text) and seen for text, seen in zip(self.texts, self.seen, strict=True))


def check_copy(entries: Sequence[Entry], out: Path, replace: bool) -> None:
    """Refuses what `write_copy` cannot do, before any slow work starts."""
    root, first = entries[0].path, entries[0].episode
    if not isinstance(first, LeRobotEpisode) or any(entry.path != root for entry in entries):
        raise StageGuardError("subtasks go into a copy of one LeRobot data set; give its folder")
    if (version := _read_json(root / "meta" / "info.json")["codebase_version"]).startswith("v2."):
        raise StageGuardError(
            f"{root} is LeRobot {version}, which has no subtasks; convert a copy of it with "
            "`python -m lerobot.scripts.convert_dataset_v21_to_v30 --repo-id=USER/NAME "
            "--root=COPY --push-to-hub=false`"
        )
    _check_free(out)
    if out.resolve().is_relative_to(root.resolve()):
        raise StageGuardError(f"{out} is inside the data set; choose an --out beside it")
    _recorded_episodes(root)
    may_clash = _PERSISTENT in first.features and not replace
    if may_clash and (taken := [entry.id for entry in entries if language_spans(entry)]):
        raise StageGuardError(
            f"there are subtasks already in the episodes {listing(taken)}; "
            "add --replace to replace them in the copy, or leave them out with --episodes"
        )
    columns = [*first.features, *first.row]
    if others := [name for name in columns if name.endswith(("subtask_index", "subtask_names"))]:
        _log.warning("Warning: the labels in %s are copied as they are", listing(others))


def write_copy(
    root: Path, out: Path, subtasks: Mapping[int, Subtasks], made_by: Mapping[str, object]
) -> None:
    """The episodes in `subtasks` lose those that they had. All else is copied as it is."""
    with atomic_folder(out) as copy:
        for name in _files(root):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            if name.parts[0] == "data" and name.suffix == ".parquet":
                with located(str(root / name)):
                    _rewrite(root / name, copy / name, subtasks)
            else:
                shutil.copyfile(root / name, copy / name)
        info = _read_json(root / "meta" / "info.json")
        for column in (_PERSISTENT, _EVENTS):
            info["features"][column] = {"dtype": "language", "shape": [1], "names": None}
        write_json(copy / "meta" / "info.json", info, indent=4)
        episodes = _recorded_episodes(root) | {
            str(number): {**made_by, "frames": len(its.texts), "labelled": its.labelled_frames}
            for number, its in subtasks.items()
        }
        record = {"version": RECORD_VERSION, "source": MODEL_LABELLED, "episodes": episodes}
        write_json(copy / RECORD, record)
        if not (root / RECORD).exists():
            with (copy / "README.md").open("a", encoding="utf-8") as card:
                card.write(_CARD_NOTE)
        _check_free(out)


def _check_free(out: Path) -> None:
    if os.path.lexists(out):
        raise StageGuardError(f"{out} exists; choose an --out that does not")


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _recorded_episodes(root: Path) -> dict[str, object]:
    """Those whose subtasks are model-labelled already."""
    if not (path := root / RECORD).exists():
        return {}
    try:
        record = _read_json(path)
        check_version(record["version"], RECORD_VERSION, path)
        return dict(record["episodes"])
    except (ValueError, KeyError, TypeError) as error:
        raise StageGuardError(f"{path} is damaged ({error!r}); download it again") from error


def _files(root: Path) -> Iterator[Path]:
    """Links are followed, since the Hub's cache and shared disks keep the files elsewhere."""

    def refuse(error: OSError) -> None:  # By default, a folder that cannot be read is left out.
        raise error

    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if name not in _NOT_COPIED]
        yield from (Path(folder, n).relative_to(root) for n in names if n not in _NOT_COPIED)


def _rewrite(source: Path, target: Path, subtasks: Mapping[int, Subtasks]) -> None:
    pa, pq = arrow(), parquet()
    try:
        with source.open("rb") as original:
            table = pq.read_table(original)
        numbers = table["episode_index"].to_pylist()
        schema = _with_language(table.slice(0, 0), None).schema
        with target.open("wb") as stream, pq.ParquetWriter(stream, schema) as writer:
            start = 0
            for number, frames in groupby(numbers):  # LeRobot keeps a row group for each episode.
                episode = table.slice(start, len(list(frames)))
                writer.write_table(_with_language(episode, subtasks.get(number)))
                start += len(episode)
    except (pa.ArrowException, KeyError) as error:
        raise StageGuardError(f"is damaged or lacks a column ({error}); fetch it again") from error


def _language_column(frames: list[list[Row]], is_timed: bool) -> Any:
    pa = arrow()
    texts = [(name, pa.string()) for name in ("role", "content", "style")]
    times = [("timestamp", pa.float32())] if is_timed else []
    extras = [("camera", pa.string()), ("tool_calls", pa.list_(pa.string()))]
    return pa.array(frames, pa.list_(pa.struct([*texts, *times, *extras])))


def _with_language(episode: Any, subtasks: Subtasks | None) -> Any:
    """`episode` and the result are Arrow tables."""
    frames: list[list[Row]] = [[]] * len(episode)
    if _PERSISTENT in episode.column_names:
        frames = [[*map(_storable, rows or ())] for rows in episode[_PERSISTENT].to_pylist()]
        episode = episode.drop_columns(_PERSISTENT)
    if subtasks:
        rows = _rows(subtasks.texts, np.ravel(episode["timestamp"].to_pylist()))
        # LeRobot holds a row until the next, and has none that means "unknown". So a frame
        # without a label carries no subtask rows at all.
        frames = [
            [row for row in old if row["style"] != "subtask"] + (rows if text and seen else [])
            for old, text, seen in zip(frames, subtasks.texts, subtasks.seen, strict=True)
        ]
    episode = episode.append_column(_PERSISTENT, _language_column(frames, is_timed=True))
    if _EVENTS in episode.column_names:
        return episode
    return episode.append_column(_EVENTS, _language_column([[]] * len(episode), is_timed=False))


def _storable(row: Row) -> Row:
    """LeRobot loads a tool call as JSON text, but its annotator stores a structure."""
    if calls := row.get("tool_calls"):
        return {**row, "tool_calls": [c if isinstance(c, str) else json.dumps(c) for c in calls]}
    return row


def _rows(texts: Sequence[str], timestamps: np.ndarray) -> list[Row]:
    """One for each change. An empty one ends the last subtask, for readers of whole episodes."""
    changes = [
        (float(np.float32(at)), text)
        for at, text, before in zip(timestamps, texts, ["", *texts], strict=False)
        if text != before
    ]
    if not all(a < b for (a, _), (b, _) in pairwise(changes)):
        raise StageGuardError(
            "has an episode whose `timestamp` does not rise as a float32; count it from the start"
        )
    return [
        {"role": "assistant", "content": text, "style": "subtask", "timestamp": at}
        for at, text in changes
    ]
