"""What `--labels` names: a labels file, or a place inside the recordings."""

import logging
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.plan.label_checks import label_warnings
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.labels_file import LabelRow, load_rows
from stageguard_ros.files.spreadsheet import episode_key
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.labels.annotations import behavior_spans, keyframe_spans
from stageguard_ros.recordings.labels.lerobot import index_spans, language_spans, sarm_spans
from stageguard_ros.recordings.labels.spans import Span, to_labels
from stageguard_ros.recordings.labels.topic import topic_spans

_READERS: dict[str, Callable[[Entry], list[Span]]] = {
    "lerobot:sparse": partial(sarm_spans, level="sparse"),
    "lerobot:dense": partial(sarm_spans, level="dense"),
    "lerobot:subtask_index": index_spans,
    "lerobot:language": language_spans,
    "behavior": behavior_spans,
    "keyframes": keyframe_spans,
}
_TOPIC = "topic:"

_log = logging.getLogger(__name__)


def is_found_as(entry: Entry, name: str) -> bool:
    """Whether a row that starts with `name` is read back as this episode's."""
    cell = unicodedata.normalize("NFC", " ".join(name.split()))
    return cell[:1] not in ("", "#") and bool(entry.look_up({episode_key(cell): True}))


def name_in_files(entry: Entry) -> str:
    """What labels and outcomes files call an episode: its id, or its number if that is misread."""
    name = str(entry.id)
    return name if entry.number is None or is_found_as(entry, name) else str(entry.number)


class LabelSource:
    def __init__(self, name: str, task: Task, warn: bool = True) -> None:
        self.name = name
        self._warn = warn
        self._task = task
        self._file: dict[str, list[LabelRow]] = {}
        self._reader = _READERS.get(name)
        if name.startswith(_TOPIC):
            self._reader = partial(topic_spans, topic=name.removeprefix(_TOPIC))
        elif Path(name).is_file() or (Path(name).exists() and not self._reader):
            self._reader, self._file = None, load_rows(Path(name), task)
        elif not self._reader:
            raise StageGuardError(
                f"{name} does not exist; give a labels file, {_TOPIC}NAME, {listing(_READERS)}"
            )

    @property
    def episodes(self) -> list[str]:
        """Those in a labels file."""
        return list(self._file)

    def rows(self, entry: Entry) -> list[LabelRow]:
        """Empty for an episode that has no labels at all. Faulty ones are an error."""
        with located(f"{self.name}: episode {entry.id}"):
            if not self._reader:
                rows = entry.look_up(self._file) or []
            else:
                rows = [
                    LabelRow(each, self.name) for each in to_labels(self._reader(entry), self._task)
                ]
            truth = Truth(self._task, (row.label for row in rows))  # It refuses contradictions.
        if self._warn and (warnings := [*label_warnings(self._task, truth.labels)]):
            found = f"{self.name}: episode {entry.id}: {listing(warnings, 4)}"
            _log.warning("Warning: %s; correct the rows unless the run really went so", found)
        return rows

    def rows_apart_from(self, entries: Sequence[Entry]) -> dict[str, list[LabelRow]]:
        used = [id(entry.look_up(self._file)) for entry in entries]
        return {name: rows for name, rows in self._file.items() if id(rows) not in used}

    def find(self, entry: Entry) -> Truth | None:
        labels = [row.label for row in self.rows(entry)]
        return Truth(self._task, labels) if labels else None
