"""Whether a gripper that was taken to start open may just as well start shut."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from stageguard_ros.labelling.grippers import turning_points
from stageguard_ros.labelling.proposals.boundaries import GRASP, RELEASE, find_boundaries
from stageguard_ros.labelling.tracks import Track

_FEWEST_STROKES = 3  # From shut: it opens, grasps and lets go.


def may_start_shut(episodes: Sequence[Sequence[Track]], endings: Sequence[str]) -> bool:
    """Whether the stages' endings fit as well with all such grippers reversed, or with one."""
    assumed = [track for tracks in episodes for track in tracks if track.is_assumed]
    if not assumed:
        return False
    busy = {
        track.arm
        for track in assumed
        if track.opening is not None and len(turning_points(track.opening)) > _FEWEST_STROKES
    }

    def fit(reversed_arms: Collection[str]) -> int:
        return sum(_fit([_read(t, reversed_arms) for t in its], endings) for its in episodes)

    choices = {frozenset(track.arm for track in assumed), *(frozenset([arm]) for arm in busy)}
    return max(map(fit, choices)) >= max(fit(()), 1)


def _read(track: Track, reversed_arms: Collection[str]) -> Track:
    if track.opening is None or track.arm not in reversed_arms:
        return track
    return replace(track, opening=1 - track.opening)


def _fit(tracks: Sequence[Track], endings: Sequence[str]) -> int:
    """How many stages can end on the grasp or release that they expect, in order."""
    best = [0] * (len(endings) + 1)
    for boundary in find_boundaries(tracks, 0):
        if boundary.kind in (GRASP, RELEASE) and boundary.strength > 0:
            before = [*best]
            for n, ending in enumerate(endings):
                best[n + 1] = max(best[n], before[n + 1], before[n] + (boundary.kind == ending))
    return best[-1]
