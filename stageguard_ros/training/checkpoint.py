"""The state of a training, in safetensors. accelerate's own checkpoints are pickles."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import nn

from stageguard_ros.files.atomic import write_bytes

_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    parameters: Sequence[nn.Parameter]
    optimiser: torch.optim.AdamW
    pretrained: nn.Module

    def save(self, steps_done: int) -> None:
        tensors = {"steps_done": torch.tensor(steps_done)}
        tensors |= {k: v.cpu().contiguous() for k, v in self.pretrained.state_dict().items()}
        for number, parameter in enumerate(self.parameters):
            state = {"value": parameter, **self.optimiser.state[parameter]}
            tensors |= {f"{number}.{k}": v.detach().cpu().contiguous() for k, v in state.items()}
        write_bytes(self.path, save(tensors))

    def restore(self) -> int:
        """Returns the number of steps done, which is 0 without an intact checkpoint."""
        try:
            tensors = load(self.path.read_bytes())
        except (FileNotFoundError, SafetensorError):
            return 0
        self.pretrained.load_state_dict({k: tensors[k] for k in self.pretrained.state_dict()})
        state = {}
        for number, parameter in enumerate(self.parameters):
            parameter.data.copy_(tensors[f"{number}.value"])
            state[number] = {name: tensors[f"{number}.{name}"] for name in _MOMENTS}
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": state})
        return int(tensors["steps_done"])
