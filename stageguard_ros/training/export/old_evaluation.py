"""Runs an exported student over labelled episodes, as the node would, and scores it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tqdm import tqdm

from stageguard_ros.core.errors import located
from stageguard_ros.core.events import Kind
from stageguard_ros.core.explanations import instruction_of, is_about_the_scene, says_done
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.evaluation.scorecard import Score
from stageguard_ros.recordings.labelled import LabelledData
from stageguard_ros.runtime.explainer import Explainer


@dataclass(frozen=True)
class Wording:
    """What the student said at one of its own events."""

    kind: Kind
    stage: str
    text: str

    @property
    def agrees(self) -> bool:
        return says_done(self.text) == (self.kind is Kind.ADVANCE)


@dataclass(frozen=True)
class Evaluation:
    traces: Sequence[Trace]
    scores: dict[str, Score]
    wordings: Sequence[Wording]

    @property
    def abstentions(self) -> tuple[int, int]:
        """How many moments went unjudged, of how many."""
        moments = [moment for trace in self.traces for moment in trace.moments]
        return sum(moment.view is None for moment in moments), len(moments)


def record_traces(student: Student, data: LabelledData) -> list[Trace]:
    traces = []
    for source in tqdm(data.sources, desc="Checking", unit="episode"):
        with located(f"episode {source.entry.id}"):
            observations = data.rig.observe(source.entry.episode, MonitorSettings().rate_hz)
            traces.append(Trace.record(student, source.truth, observations))
    return traces


def word_events(
    explainer: Explainer, traces: Sequence[Trace], thresholds: Thresholds
) -> list[Wording]:
    wordings = []
    for trace in traces:
        views = {moment.stamp_ns: moment.view for moment in trace.moments}
        for event in filter(is_about_the_scene, trace.transitions(thresholds)):
            if view := views[event.stamp_ns]:
                text = explainer.word(view, instruction_of(event, trace.truth.task))
                wordings.append(Wording(event.kind, event.stage, text))
    return wordings
