"""After SARM: a small transformer on frozen features tells the stage, and the progress in it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats
from stageguard_ros.evaluation.baselines.encoder import FrozenEncoder
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.metrics import true_progress
from stageguard_ros.evaluation.predictors import Baseline, Stream

_LAGS = torch.tensor([14, 10, 7, 5, 3, 2, 1, 0])  # In decisions.
_WIDTH, _STEPS, _BATCH = 128, 600, 32


class StageTransformer(nn.Module, Baseline):
    """It sees the first moment and eight recent ones, each with its joints."""

    def __init__(self, clips: Sequence[Clip], encoder: FrozenEncoder) -> None:
        super().__init__()
        torch.manual_seed(0)
        self._encoder = encoder
        self._stages = len(clips[0].truth.task.leaves)
        runs = [(clip.truth, *clip.usable()) for clip in clips]
        inputs = [self._inputs(observations) for *_, observations in runs]
        every = torch.cat(inputs)
        self._mean, self._spread = every.mean(dim=0), every.std(dim=0) + 1e-3
        self.embed = nn.Sequential(nn.Dropout(0.1), nn.Linear(every.shape[1], _WIDTH))
        self.places = nn.Parameter(0.1 * torch.randn(len(_LAGS) + 1, _WIDTH))
        layer = nn.TransformerEncoderLayer(_WIDTH, 4, 2 * _WIDTH, batch_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.heads = nn.Linear(_WIDTH, self._stages + 2)
        progress = np.concatenate([true_progress(truth, times_s) for truth, times_s, _ in runs])
        self._fit(torch.cat([*map(self._windows, inputs)]), torch.tensor(progress) * self._stages)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.heads(self.layers(self.embed(windows) + self.places)[:, -1])
        return outputs[:, :-1], outputs[:, -1].sigmoid()

    @torch.no_grad()
    def predict(self, task: Task, observations: Stream) -> tuple[Floats, Floats]:
        logits, within = self(self._windows(self._inputs(observations)))
        done = 1 - logits.softmax(dim=1).cumsum(dim=1)[:, :-1]
        progress = logits.argmax(dim=1)[:, None] + within[:, None] - torch.arange(self._stages)
        return done.clamp(0, 1).numpy(), progress.clamp(0, 1).numpy()

    def _inputs(self, observations: Stream) -> Tensor:
        joints = np.array([[*each.joints.values()] for each in observations], np.float32)
        return torch.tensor(np.hstack([self._encoder.encode(observations), joints]))

    def _windows(self, inputs: Tensor) -> Tensor:
        recent = (torch.arange(len(inputs))[:, None] - _LAGS).clamp(min=0)
        return ((inputs - self._mean) / self._spread)[nn.functional.pad(recent, (1, 0))]

    def _fit(self, windows: Tensor, places: Tensor) -> None:
        stages = (places + 1e-4).long()
        optimiser = torch.optim.AdamW(self.parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=_STEPS)
        for rows in torch.randint(len(windows), (_STEPS, _BATCH)):
            logits, within = self(windows[rows])
            loss = nn.functional.cross_entropy(logits, stages[rows])
            optimiser.zero_grad()
            (loss + nn.functional.l1_loss(within, places[rows] - stages[rows])).backward()
            optimiser.step()
            schedule.step()
        self.eval()
