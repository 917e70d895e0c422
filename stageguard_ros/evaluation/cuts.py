"""Recordings that were cut short. What they lack is held against neither robot nor monitor."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING

from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.recordings.bags.storage import cut_short, was_cut_short
from stageguard_ros.recordings.episode import Episode

if TYPE_CHECKING:
    from stageguard_ros.recordings.labelled import Source


class Cut(Enum):
    NONE = "none"
    END = "end"
    ANYWHERE = "anywhere"  # Such as in a split bag's first part, so any run may have lost its end.


def cut_of(episode: Episode) -> Cut:
    """Ask once the episode has been read to its end."""
    if not was_cut_short(episode.warnings):
        return Cut.NONE
    # A compressed file is read under its name less the last ending.
    at_end = {cut_short(p) for last in episode.files[-1:] for p in (last, last.with_suffix(""))}
    return Cut.ANYWHERE if was_cut_short(set(episode.warnings) - at_end) else Cut.END


def as_recorded(source: Source, cut: Cut, duration_s: float) -> Source:
    """Without the labels that end after the cut. The run's true outcome stays."""
    if cut is Cut.NONE:
        return source
    kept = [label for label in source.truth.labels if label.end_s <= duration_s]
    return replace(source, truth=Truth(source.truth.task, kept), outcome=source.true_run)
