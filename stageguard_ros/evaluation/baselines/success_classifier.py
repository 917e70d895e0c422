"""A small ResNet fine-tuned to tell done from not done, like LeRobot's reward classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats
from stageguard_ros.evaluation.baselines.encoder import load_pretrained, normalised
from stageguard_ros.evaluation.baselines.targets import frame_labels
from stageguard_ros.evaluation.clips import Clip, pixels
from stageguard_ros.evaluation.predictors import Baseline, Stream
from stageguard_ros.files.progress import progress
from stageguard_ros.sensors.augmentation import augment

_WIDTH, _BATCH = 256, 16
_ENCODER_RATE, _HEAD_RATE = 1e-4, 1e-3


def classifier_head(encoder: Any, cameras: int, stages: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(encoder.config.hidden_sizes[-1] * cameras, _WIDTH),
        nn.Dropout(0.1),
        nn.LayerNorm(_WIDTH),
        nn.ReLU(),
        nn.Linear(_WIDTH, stages),
    )


class SuccessClassifier(nn.Module, Baseline):
    """The cameras share the encoder, and each stage has an output. Images get the student's
    augmentation."""

    def __init__(self, clips: Sequence[Clip], name: str, steps: int) -> None:
        super().__init__()
        torch.manual_seed(0)
        observations, done, taught = frame_labels(clips)
        self.encoder = load_pretrained(name, "--resnet-model")
        if (kind := self.encoder.config.model_type) != "resnet":
            raise StageGuardError(f"{name} is a {kind} model; give a ResNet as --resnet-model")
        cameras, stages = len(observations[0].frames), done.shape[1]
        self.head = classifier_head(self.encoder, cameras, stages).to(self.encoder.device)
        self._fit(observations, done, taught, steps)

    def forward(self, images: np.ndarray) -> Tensor:
        """From [observation, camera, row, column, colour] to a logit for each stage."""
        pooled = self.encoder(normalised(images.reshape(-1, *images.shape[2:]))).pooler_output
        logits: Tensor = self.head(pooled.reshape(len(images), -1)).cpu()
        return logits

    @torch.no_grad()
    def predict(self, task: Task, observations: Stream) -> tuple[Floats, Floats]:
        batches = (observations[n : n + _BATCH] for n in range(0, len(observations), _BATCH))
        done = torch.cat([self(np.stack([*map(pixels, its)])) for its in batches]).sigmoid().numpy()
        return done, done

    def _fit(self, observations: Stream, done: np.ndarray, taught: np.ndarray, steps: int) -> None:
        rng, groups = np.random.default_rng(0), (self.encoder, self.head)
        optimiser = torch.optim.AdamW([{"params": each.parameters()} for each in groups])
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, [_ENCODER_RATE, _HEAD_RATE], steps + 1
        )
        # A stage's rarer answer, such as the short time after the last one, is drawn as often.
        kinds = [taught & (done == answer) for answer in (True, False)]
        chances = sum((kind / kind.sum(axis=0).clip(1)).sum(axis=1) for kind in kinds)
        self.train()
        for _ in progress(range(steps), desc="Fine-tuning the ResNet", unit="step"):
            rows = rng.choice(len(done), _BATCH, p=chances / np.sum(chances))
            views = (pixels(observations[row]) for row in rows)
            images = np.array([[augment(each, len(each), rng) for each in its] for its in views])
            target, weight = (torch.tensor(each[rows]).float() for each in (done, taught))
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(self(images), target, weight).backward()
            optimiser.step()
            schedule.step()
        self.eval()
