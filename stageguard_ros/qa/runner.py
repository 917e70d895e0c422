"""Puts questions to a model. Its replies are kept, so an interrupted exam resumes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from tqdm import tqdm

from stageguard_ros.files.atomic import write_json
from stageguard_ros.qa.families import FAMILIES
from stageguard_ros.qa.records import Record
from stageguard_ros.qa.scoring import SCORES_VERSION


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
    replies = []
    for record in tqdm(records, desc="Asking", unit="question"):
        if cache is None:
            replies.append(respondent.reply(record))
            continue
        key = hashlib.sha256(json.dumps([name, record.prompt()]).encode())
        for picture in record.pictures(folder):
            key.update(picture.tobytes())
        path = cache / f"{key.hexdigest()[:24]}.json"
        try:
            replies.append(str(json.loads(path.read_bytes())["reply"]))
        except (OSError, ValueError, KeyError, TypeError):
            replies.append(respondent.reply(record))
            write_json(path, {"version": SCORES_VERSION, "reply": replies[-1]})
    return replies
