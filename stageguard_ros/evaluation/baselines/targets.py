"""What a classifier of single frames learns from."""

from collections.abc import Sequence

import numpy as np

from stageguard_ros.core.samples import Observation
from stageguard_ros.evaluation.clips import Clip


def frame_labels(clips: Sequence[Clip]) -> tuple[list[Observation], np.ndarray, np.ndarray]:
    """Observations, and as [observation, stage]: whether it is done, and whether that is taught."""
    rows = [(clip.truth, *each) for clip in clips for each in zip(*clip.usable(), strict=True)]
    done = [[truth.is_done(s.name, time_s) for s in truth.task.leaves] for truth, time_s, _ in rows]
    taught = [truth.teachable(time_s) for truth, time_s, _ in rows]
    return [observation for *_, observation in rows], np.array(done), np.array(taught)
