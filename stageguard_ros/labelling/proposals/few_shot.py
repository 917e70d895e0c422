"""Proposes labels from a few labelled runs, and says which are doubtful."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from stageguard_ros.core.plan.labels import Label, Outcome, Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.labels_file import MODEL_LABELLED, LabelRow
from stageguard_ros.labelling.attempts import attempts, moves_of
from stageguard_ros.labelling.hmm import Matrix
from stageguard_ros.labelling.positions import Positions
from stageguard_ros.labelling.proposals.alignment import PHASES, Example, PlanModel, align, within
from stageguard_ros.labelling.proposals.features import Features

_LATE_PHASE = PHASES - 2  # An attempt that gets this far and then turns back has failed.
_RETRY_SHARPNESS = 2.5  # A retry is brief and looks much like a first try, so it takes less to see.
_AGREE_S = 1.0
_DOUBTS = {
    Outcome.DONE: "it is unclear when this stage ends",
    Outcome.FAILED: "an attempt may have failed about here",
    Outcome.UNDONE: "the stage may have come undone about here",
}


def propose(
    task: Task, episodes: Mapping[str, Features], labelled: Mapping[str, Truth]
) -> dict[str, list[LabelRow]]:
    """Rows for the other episodes, the least sure first.

    Four halves of the descriptors also align the runs, and a row that any disputes is doubtful.
    """
    plan = Positions(task)
    hmm, features = PlanModel.of(plan), list(episodes.values())
    whole = [np.concatenate(each.kinds, axis=1) for each in features]
    examples = {
        number: Example.of(labelled[name], features[number].times_s, whole[number])
        for number, name in enumerate(episodes)
        if name in labelled
    }
    middle = len(features[0].kinds) // 2
    halves = (slice(0, None, 2), slice(1, None, 2), slice(middle), slice(middle, None))
    parts = ([np.concatenate(each.kinds[half], axis=1) for each in features] for half in halves)
    opinions = zip(*(align(hmm, runs, examples) for runs in chain([whole], parts)), strict=True)
    found = {}
    for (name, episode), evidence in zip(episodes.items(), opinions, strict=True):
        if name not in labelled:
            labels, *others = (_labels(plan, episode.times_s, hmm, e) for e in evidence)
            found[name] = [(label, _dissent(label, others)) for label in labels]
    order = sorted(found, key=lambda name: -max((share for _, share in found[name]), default=0))
    return {
        name: [_row(*each, episodes[name].times_s[-1]) for each in found[name]] for name in order
    }


def _labels(plan: Positions, times_s: Matrix, hmm: PlanModel, evidence: Matrix) -> list[Label]:
    """The stages are settled first, and then the attempts within them."""
    cursors = [plan.cursors[number] for number in hmm.positions[hmm.viterbi(evidence)]]
    stages = np.array([cursor.index for cursor in cursors])
    states = hmm.phases[hmm.viterbi(within(stages, _RETRY_SHARPNESS * evidence))]
    changes = np.flatnonzero(np.diff(states, prepend=-1))
    visited, failures_s = states[changes], []
    for before, peak, after, row in zip(
        visited, visited[1:], visited[2:], changes[2:], strict=False
    ):
        turns_back = before < peak > after and after // PHASES == peak // PHASES
        if turns_back and peak % PHASES >= _LATE_PHASE:
            failures_s.append(float(times_s[row]))
    return attempts(plan.task, moves_of(times_s, cursors), float(times_s[-1]), failures_s)


def _dissent(label: Label, opinions: Sequence[Sequence[Label]]) -> float:
    def agrees(other: Label) -> bool:
        is_same = (other.stage, other.outcome) == (label.stage, label.outcome)
        return is_same and abs(other.end_s - label.end_s) <= _AGREE_S

    return float(np.mean([not any(map(agrees, its)) for its in opinions]))


def _row(label: Label, dissent: float, end_s: float) -> LabelRow:
    doubt = ""
    if label.outcome is Outcome.FAILED and label.end_s >= end_s:
        doubt = "the run seems to end with this stage not done"
    elif dissent:
        doubt = _DOUBTS[label.outcome]
    return LabelRow(label, MODEL_LABELLED, doubt)
