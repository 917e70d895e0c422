"""Gives each stage of a task one of an episode's boundaries, and says which are doubtful."""

import re
from collections.abc import Sequence

import numpy as np

from stageguard_ros.core.plan.labels import Label
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.files.labels_file import RULE_DERIVED, LabelRow
from stageguard_ros.labelling.proposals.boundaries import (
    GRASP,
    GUESS,
    PAUSE,
    RELEASE,
    TURN,
    Boundary,
    find_boundaries,
)
from stageguard_ros.labelling.proposals.polarity import may_start_shut
from stageguard_ros.labelling.tracks import Track

_VERBS = {
    **dict.fromkeys(("pick", "grasp", "grab", "grip", "take", "lift", "hold"), GRASP),
    **dict.fromkeys(("place", "put", "leave", "release", "drop", "set", "stack", "let"), RELEASE),
    **dict.fromkeys(("move", "reach", "approach", "go", "carry", "return", "retract"), PAUSE),
}
_WORTH = {RELEASE: 1.5, GRASP: 1.0, PAUSE: 0.7, TURN: 0.5, GUESS: -1.0}
_EXPECTED_WORTH = 4.0
_PLACE_WEIGHT = 4.0
_ODD_PLACE = 0.15
_SHORTEST_STAGE_S = 0.3
_AS_WRITTEN = "a rule cannot tell the order or what was left out, so this follows the task file"
_SHUT = "the gripper may start shut; say which with --gripper SIGNAL=open or SIGNAL=closed"


def propose(task: Task, episodes: Sequence[Sequence[Track]]) -> list[list[LabelRow]]:
    """Rows for each episode, on the assumption that it completes every stage once, in order."""
    endings = [_ending(stage) for stage in task.leaves]
    options = [find_boundaries(tracks, 4 * len(endings)) for tracks in episodes]
    usual = np.arange(1, len(endings) + 1) / len(endings)
    for _ in range(3):  # The episodes vote on how far along each stage ends, and choose again.
        chosen = [_choose(each, endings, usual) for each in options]
        usual = np.median([[boundary.share for boundary in each] for each in chosen], axis=0)
    proposals, is_unsure = [], may_start_shut(episodes, endings)
    for boundaries, ends in zip(options, chosen, strict=True):
        rows, start_s = [], 0.0
        for stage, ending, end, share in zip(task.leaves, endings, ends, usual, strict=True):
            # The stroke that the next stage ends on is no rival, but those after the last one are.
            until_s = np.inf if end is ends[-1] else end.time_s
            rivals = [b for b in boundaries if start_s < b.time_s <= until_s and b not in ends]
            doubt = _doubt(ending, end, share, rivals) or ("" if task.is_linear else _AS_WRITTEN)
            if is_unsure and {ending, end.kind} & {GRASP, RELEASE}:
                doubt = "; ".join(filter(None, (doubt, _SHUT)))
            rows.append(LabelRow(Label(stage.name, start_s, end.time_s), RULE_DERIVED, doubt))
            start_s = end.time_s
        proposals.append(rows)
    return proposals


def _ending(stage: Stage) -> str:
    """As the task file says, or as a gripper condition or the instruction's last verb implies."""
    states = [condition.state for condition in stage.conditions if condition.state]
    if stage.ends_with or states:
        return stage.ends_with or (RELEASE if states[0] == "open" else GRASP)
    verbs = re.findall(r"(?:^|\b(?:and|then) )(?!then )(\w+)", stage.instruction.lower())
    return next((_VERBS[verb] for verb in reversed(verbs) if verb in _VERBS), "")


def _choose(
    options: Sequence[Boundary], endings: Sequence[str], usual: np.ndarray
) -> list[Boundary]:
    """The best boundaries that keep the stages' order, by dynamic programming."""
    times = np.array([option.time_s for option in options])
    # Too short a stage costs more than any boundary is worth, and one out of order cannot be.
    links = np.where(times[:, None] - times >= _SHORTEST_STAGE_S, 0.0, -100.0)
    links[np.triu_indices(len(options))] = -np.inf
    best, trail = np.zeros(len(options)), []
    for number, (ending, share) in enumerate(zip(endings, usual, strict=True)):
        worth = [
            (_EXPECTED_WORTH if option.kind == ending else _WORTH[option.kind])
            + 2 * option.strength
            - _PLACE_WEIGHT * abs(option.share - share)
            for option in options
        ]
        if number:
            trail.append((links + best).argmax(axis=1))
            best = (links + best).max(axis=1)
        best = best + worth
    picks = [int(best.argmax())]
    for previous in reversed(trail):
        picks.append(int(previous[picks[-1]]))
    return [options[pick] for pick in reversed(picks)]


def _doubt(ending: str, end: Boundary, usual_share: float, rivals: Sequence[Boundary]) -> str:
    if end.kind == GUESS:
        return "no unit ends near here, so this is a guess"
    if not ending:
        return f"a {end.kind} was chosen, as the stage has no ends_with and its verb is unfamiliar"
    if end.kind != ending:
        return f"a {ending} was expected, but this is a {end.kind}"
    if any(rival.kind == ending and (ending != PAUSE or rival.strength > 0.5) for rival in rivals):
        return f"there is another {ending} in this stage, so an attempt may have failed"
    if abs(end.share - usual_share) > _ODD_PLACE:
        return f"much {'later' if end.share > usual_share else 'earlier'} than in other episodes"
    return ""
