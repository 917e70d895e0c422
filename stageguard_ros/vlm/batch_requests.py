"""Input files for OpenAI's Batch API, which `vllm run-batch` reads too."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.atomic import atomic_file
from stageguard_ros.vlm.request_fields import with_extras
from stageguard_ros.vlm.settings import EndpointSettings

# OpenAI's limits on one input file.
MAX_REQUESTS = 50_000
MAX_BYTES = 200_000_000

_OPENING = re.compile(rb'\{"custom_id": "[\w-]+", "method": "POST"|$')


class RequestFiles:
    """Requests hold images, so each goes to disk at once. `paths` grows as the files fill."""

    def __init__(
        self, path: Path, model: str, settings: EndpointSettings, commits: ExitStack
    ) -> None:
        self.paths: list[Path] = []
        self.ids: set[str] = set()
        self._path, self._commits = path, commits
        # Reasoning models refuse `max_tokens`, and any `temperature` but their own.
        self._parameters = {"model": model, "max_completion_tokens": settings.max_tokens}
        self._extras = settings.extra_fields
        self._begin_file()

    def add(self, custom_id: str, body: Mapping[str, Any]) -> None:
        if custom_id in self.ids:  # One repeated id fails the whole batch.
            return
        self.ids.add(custom_id)
        request = {"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions"}
        fields = with_extras({**self._parameters, **body}, self._extras)
        line = json.dumps({**request, "body": fields}).encode() + b"\n"
        if self._count == MAX_REQUESTS or (self._count and self._bytes + len(line) > MAX_BYTES):
            self._begin_file()
        self._stream.write(line)
        self._count += 1
        self._bytes += len(line)

    def _begin_file(self) -> None:
        path = _part(self._path, len(self.paths) + 1)
        if not _is_replaceable(path):
            raise StageGuardError(
                f"{path} exists and holds no exported requests; export to another name"
            )
        partial = self._commits.enter_context(atomic_file(path))
        self._stream = self._commits.enter_context(partial.open("wb"))
        self._count = self._bytes = 0
        self.paths.append(path)


@contextmanager
def request_files(path: Path, model: str, settings: EndpointSettings) -> Iterator[RequestFiles]:
    """The files replace an earlier export if the block succeeds."""
    with ExitStack() as commits:
        files = RequestFiles(path, model, settings, commits)
        yield files
    # What is left of an earlier, longer export would be sent and paid for again.
    later = (_part(path, number) for number in count(len(files.paths) + 1))
    for stale in filter(_is_replaceable, takewhile(Path.exists, later)):
        stale.unlink()


def _part(path: Path, number: int) -> Path:
    return path if number == 1 else path.with_name(f"{path.stem}.part{number}{path.suffix}")


def _is_replaceable(path: Path) -> bool:
    """A slip of the hand must not overwrite replies, which cost money."""
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as stream:
        return bool(_OPENING.match(stream.read(128)))
