"""What `--labels` names: a labels file, or a place inside the recordings."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.plan.label_checks import label_warnings
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.episode_names import episode_cell
from stageguard_ros.files.labels_file import LabelRow, load_rows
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


def name_in_files(entry: Entry) -> str:
    """What labels and outcomes files call an episode."""
    return episode_cell(str(entry.id))


class LabelSource:
    def __init__(
        self, name: str, task: Task, entries: Sequence[Entry] = (), warn: bool = True
    ) -> None:
        """A row that names one of the `entries` is never taken for a comment."""
        self.name = name
        self._warn = warn
        self._task = task
        self._file: dict[str, list[LabelRow]] = {}
        self._reader = _READERS.get(name)
        if name.startswith(_TOPIC):
            self._reader = partial(topic_spans, topic=name.removeprefix(_TOPIC))
        elif Path(name).is_file() or (Path(name).exists() and not self._reader):
            names = [str(entry.id) for entry in entries]
            self._reader, self._file = None, load_rows(Path(name), task, names)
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
