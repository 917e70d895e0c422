"""Keeps a reply that the model did not finish from being marked, or kept."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.qa.records import Record
from stageguard_ros.qa.runner import Respondent, ask_all
from stageguard_ros.vlm.completions import CutReplyError, all_are_cut, ends_in_thinking


@dataclass
class _Uncut:
    respondent: Respondent
    records: Sequence[Record]
    cuts: Counter[str] = field(default_factory=Counter)

    def reply(self, record: Record) -> str:
        try:
            return self.respondent.reply(record)
        except CutReplyError as cut:
            self.cuts[str(cut)] += 1
            if all_are_cut(self.cuts, self.records.index(record) + 1):
                raise StageGuardError(f"the first {self.cuts.total()} replies were {cut}") from None
            return ""


def ask_for_whole_replies(
    respondent: Respondent, name: str, records: Sequence[Record], folder: Path, cache: Path | None
) -> tuple[list[str], Counter[str]]:
    """A cut reply comes back empty, and is counted by its cause."""
    uncut = _Uncut(respondent, records)
    replies = ask_all(uncut, name, records, folder, cache)
    # The first release kept cut replies too, so those that take their place need another key.
    if stale := [index for index, reply in enumerate(replies) if ends_in_thinking(reply)]:
        again = ask_all(uncut, f"{name} whole", [records[index] for index in stale], folder, cache)
        for index, reply in zip(stale, again, strict=True):
            replies[index] = reply
    return replies, uncut.cuts
