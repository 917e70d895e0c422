"""JSON files kept beside the recordings: BEHAVIOR-1K's annotations, and keyframe lists."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.files.text import read_text
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.episode import Content, Episode
from stageguard_ros.recordings.labels.lerobot import as_lerobot
from stageguard_ros.recordings.labels.spans import Span
from stageguard_ros.recordings.plain_video import VideoEpisode

_MAX_BYTES = 64 << 20
_KEYFRAMES = "annotated_keyframes.json"


@contextmanager
def _parsed(path: Path) -> Iterator[Any]:
    with located(path):
        try:
            yield json.loads(read_text(path, _MAX_BYTES))
        except (ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
            raise StageGuardError(f"is not laid out as expected ({error!r}); correct it") from error


def _words(value: Any) -> list[str]:
    return [word for each in value for word in _words(each)] if isinstance(value, list) else [value]


def behavior_spans(entry: Entry) -> list[Span]:
    """A skill done in several intervals is complete at the end of the last."""
    episode = as_lerobot(entry)
    pattern = f"annotations/task-*/episode_{episode.id:08d}.json"
    if (path := next(entry.path.glob(pattern), None)) is None:
        raise StageGuardError(f"has no {pattern}; download it, or choose another --labels")
    spans = []
    with _parsed(path) as data:
        low, high = data["meta_data"]["valid_duration"]
        for skill in data["skill_annotation"]:
            frames = np.array(skill["frame_duration"], float)
            start, end = max(frames.min(), low), min(frames.max(), high, episode.length - 1)
            action = " ".join(_words(skill["skill_description"]))
            names = " ".join([action, *_words(skill.get("object_id", []))]), action
            if not start >= end:  # NaN goes on, to be refused.
                whole = bool(frames.max() <= high)
                spans.append(Span(names, start / episode.fps, end / episode.fps, whole))
    return spans


def keyframe_spans(entry: Entry) -> list[Span]:
    """`annotated_keyframes.json` in the episode's folder, or `NAME.json` beside a lone video."""
    time_s = _frame_clock(entry.episode)
    path = entry.path / _KEYFRAMES if entry.path.is_dir() else entry.path.with_suffix(".json")
    if entry.path.is_file() and not path.exists():
        path = entry.path.with_name(_KEYFRAMES)
    with _parsed(path) as data:
        return [
            # Robo-Dopamine spells the key with one n.
            Span(
                (str(row["annotation"] if "annotation" in row else row["anotation"]),),
                time_s(row["start_frame_id"]),
                time_s(row["end_frame_id"]),
            )
            for row in data
        ]


def _frame_clock(episode: Episode) -> Callable[[float], float]:
    """The time of the first camera's frame with a given number."""
    camera = next((s for s in episode.streams() if s.content is Content.CAMERA), None)
    if not camera or not (rate_hz := camera.rate_hz):
        raise StageGuardError(
            "has no fixed frame rate for keyframes to count in; use a labels file"
        )
    if not isinstance(episode, VideoEpisode) or not camera.count:
        return lambda frame: frame / rate_hz
    # A video's rate may vary, so its frames stray from the times that the mean rate gives them.
    frames = np.arange(camera.count)
    strays_s = (episode.frame_times_s(camera.name) - frames / rate_hz).round(4)
    return lambda frame: frame / rate_hz + float(np.interp(frame, frames, strays_s))
