"""After TOPReward: how readily a frozen VLM says that the instruction has been carried out."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats
from stageguard_ros.evaluation.baselines.scores import ScoreScale
from stageguard_ros.evaluation.clips import Clip, pixels
from stageguard_ros.evaluation.predictors import Baseline, Stream
from stageguard_ros.vlm.local import LocalVlm

_QUESTION = "Answer Yes or No. Has the robot finished this instruction:"
_CLIPS_FITTED = 4  # Each is slow, and there are only two numbers to fit for a stage.


class YesProbability(Baseline):
    """It is shown the cameras at every `stride`th decision, and its answer stands."""

    def __init__(self, clips: Sequence[Clip], vlm: LocalVlm, stride: int) -> None:
        self._vlm = vlm
        self._stride = stride
        self._yes, self._no = (vlm.tokens(word)[0] for word in (" Yes", " No"))
        clips = clips[:: -math.ceil(len(clips) / _CLIPS_FITTED)]
        runs = [(clip.truth, *clip.usable()) for clip in clips]
        self._scale = ScoreScale(
            [(t, times_s, self._odds(t.task, its)) for t, times_s, its in runs]
        )

    def predict(self, task: Task, observations: Stream) -> tuple[Floats, Floats]:
        return self._scale.verdicts(self._odds(task, observations))

    def _odds(self, task: Task, observations: Stream) -> Floats:
        rows = []
        for observation in observations[:: self._stride]:
            views = [Image.fromarray(image) for image in pixels(observation)]
            questions = [f" {stage.instruction}" for stage in task.leaves]
            logits = self._vlm.first_words(views, _QUESTION, questions)
            rows.append((logits[:, self._yes] - logits[:, self._no]).tolist())
        return np.array(rows, np.float32).repeat(self._stride, axis=0)[: len(observations)]
