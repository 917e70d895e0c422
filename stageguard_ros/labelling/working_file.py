"""The labels file that a served page edits in place."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.files.cache import digest
from stageguard_ros.files.episode_names import ByEpisode
from stageguard_ros.files.labels_file import write_labels
from stageguard_ros.labelling.page import label_page
from stageguard_ros.labelling.proposals.proposers import Proposer, Rows
from stageguard_ros.labelling.review import Review, file_rows, with_proposals
from stageguard_ros.recordings.labels.source import LabelSource

_log = logging.getLogger(__name__)


class FileChangedError(StageGuardError):
    """The file is no longer the one that a page was made from."""


class WorkingFile:
    """Each page is made from the file as it is then, and each save is checked against it."""

    def __init__(self, path: Path, task: Task, reviews: Sequence[Review], others: Rows) -> None:
        self.path = path
        self.reviews = list(reviews)
        self._task = task
        self._others = others
        self._revision = self._written = ""

    def start(self, proposer: Proposer, resume: bool) -> None:
        """Leaves the file with rows for every episode. To `resume` is to keep those that it has."""
        saved: Rows = {}
        if resume and self.path.exists():
            self._revision = self._revision_on_disk()
            reviews, others = self._read(self.path)
            saved = file_rows(reviews, others)
            given = {each.id: each for each in self.reviews if each.given}
            self.reviews = [r if r.is_corrected else given.get(r.id, r) for r in reviews]
            self._others = {**self._others, **others}
        self.reviews = with_proposals(self.reviews, proposer)
        if not saved:
            self._write(self.reviews, self._others)
        elif file_rows(self.reviews, self._others) != saved:
            self._replace(self._revision, self.reviews, self._others)

    def page(self) -> bytes:
        if (revision := self._revision_on_disk()) not in ("", self._revision):
            self.reviews, self._others = self._read(self.path)
        self._revision = revision
        return label_page(self._task, self.reviews, self._others, self.path, revision)

    def parse(self, content: bytes) -> tuple[list[Review], Rows]:
        """Reads what a page sent as any command would read it from the file."""
        with tempfile.TemporaryDirectory(prefix="stageguard-") as folder:
            (path := Path(folder, self.path.name)).write_bytes(content)
            try:
                return self._read(path, warn=False)
            except StageGuardError as error:
                raise StageGuardError(str(error).removeprefix(f"{path}: ")) from error

    def save(self, content: bytes, revision: str) -> str:
        """Returns the new revision."""
        self._replace(revision, *self.parse(content))
        return self._revision

    def _read(self, path: Path, warn: bool = True) -> tuple[list[Review], Rows]:
        """In the file's order. An episode that it lacks comes last, with no rows."""
        source = LabelSource(str(path), self._task, [r.entry for r in self.reviews], warn)
        found = [(each, source.rows(each.entry)) for each in self.reviews]
        with located(path):
            reviews = [each.with_rows(rows) for each, rows in found]
        names = source.episodes
        places = ByEpisode({name: place for place, name in enumerate(names, -len(names))})
        reviews.sort(key=lambda each: each.entry.look_up(places) or 0)
        return reviews, source.rows_apart_from([each.entry for each in reviews])

    def _replace(self, revision: str, reviews: Sequence[Review], others: Rows) -> None:
        if (on_disk := self._revision_on_disk()) not in ("", revision):
            raise FileChangedError(f"{self.path.name} was changed elsewhere after it was read")
        if on_disk not in ("", self._written):
            self._keep_original(on_disk)
        self._write(reviews, others)

    def _write(self, reviews: Sequence[Review], others: Rows) -> None:
        write_labels(self.path, file_rows(reviews, others))
        self.reviews, self._others = list(reviews), others
        self._revision = self._written = self._revision_on_disk()

    def _keep_original(self, revision: str) -> None:
        """Comments, further columns and rows of groups are not written again."""
        with tempfile.TemporaryDirectory(prefix="stageguard-") as folder:
            again = Path(folder, self.path.name)
            write_labels(again, file_rows(*self._read(self.path, warn=False)))
            if again.read_bytes() == (content := self.path.read_bytes()):
                return
        write_bytes(copy := self.path.with_name(f"{self.path.name}.{revision[:8]}.bak"), content)
        _log.info("%s was written by another program, so it is kept as %s", self.path, copy)

    def _revision_on_disk(self) -> str:
        return digest("", [self.path.read_bytes()]) if self.path.exists() else ""
