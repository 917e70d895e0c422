"""A folder of recordings with its `labels.csv`, read as a bundle was trained to read it."""

from __future__ import annotations

from pathlib import Path

from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.labelled import LabelledData, Source, gather
from stageguard_ros.recordings.labels.source import LabelSource
from stageguard_ros.runtime.bundle import Bundle


def labelled(bundle: Bundle, folder: Path, episodes: str) -> LabelledData:
    labels = LabelSource(str(folder / "labels.csv"), bundle.task())
    entries = find_episodes([folder], episodes).entries
    return gather([Source(each, labels.require(each)) for each in entries], bundle.manifest.robot)
