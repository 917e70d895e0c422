"""Puts questions to a model. Its replies are kept, so an interrupted run resumes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from stageguard_ros.files.cache import cached_reply, digest
from stageguard_ros.files.progress import progress
from stageguard_ros.qa.families import FAMILIES
from stageguard_ros.qa.records import Record


class Respondent(Protocol):
    def reply(self, record: Record) -> str:
        """Text that should end with an answer tag."""


def sample(records: Sequence[Record], most: int) -> list[Record]:
    """Up to `most` of each family, or with 0, all. Every model gets the same ones."""
    chosen = []
    for code in FAMILIES:
        its = [record for record in records if record.task_type == code]
        picks = np.random.default_rng(0).permutation(len(its))[: most or None]
        chosen += [its[index] for index in sorted(picks)]
    return chosen


def ask_all(
    respondent: Respondent, name: str, records: Sequence[Record], folder: Path, cache: Path | None
) -> list[str]:
    def reply(record: Record) -> str:
        if cache is None:
            return respondent.reply(record)
        key = digest([name, record.prompt()], (each.tobytes() for each in record.pictures(folder)))
        return cached_reply(cache / f"{key[:24]}.json", lambda: respondent.reply(record))

    return [reply(record) for record in progress(records, desc="Asking", unit="question")]
