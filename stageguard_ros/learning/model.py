"""The trained parts of the student: the frame pooler, the LoRA adapter and the heads."""

from __future__ import annotations

from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn

from stageguard_ros.core.inputs import InputSpec

MAX_TEXT_TOKENS = 48
QUESTIONS = 4
FRAME_TOKENS = 2

_POOL_WIDTH = 96
_JOINT_WIDTH = 128
_ANSWER_POSITION = 2 * MAX_TEXT_TOKENS
_MASKED = -1e4  # Finite in fp16, and still zero after a softmax.


class FramePooler(nn.Module):
    """From patch features to a few tokens that say what is in view but not where.

    It stands in for SmolVLM's connector, whose tokens are tied to image position and let a
    student memorise ten demonstrations.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, mean: Tensor, spread: Tensor, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("spread", spread)
        self.detect = nn.Linear(len(mean), _POOL_WIDTH)
        self.attend = nn.Linear(_POOL_WIDTH, 1)
        self.dropout = nn.Dropout(0.1)
        self.project = nn.Linear(_POOL_WIDTH, width)

    def forward(self, patches: Tensor) -> Tensor:
        # Standardising the weights equals standardising the patches, and is far less work.
        weight = self.detect.weight / self.spread
        bias = self.detect.bias - weight @ self.mean
        found = nn.functional.gelu(nn.functional.linear(patches, weight, bias))
        salient = (self.attend(found).softmax(dim=-2) * found).sum(dim=-2)
        pooled = torch.stack([found.mean(dim=-2), salient], dim=-2)
        tokens: Tensor = self.project(self.dropout(pooled))
        return tokens


class Decider(nn.Module):
    """One pass of the language model answers several questions about each window.

    An answer token sees its window and its own instruction. Instructions see only themselves, so
    a whole batch is laid out as one sequence that shares a single copy of the text.
    """

    def __init__(self, language: Any, spec: InputSpec, width: int, lora_rank: int) -> None:
        super().__init__()
        projections = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]
        # Alpha equals the rank, so that the merged weight is W + BA with no factor.
        lora = LoraConfig(r=lora_rank, lora_alpha=lora_rank, target_modules=projections)
        self.language = inject_adapter_in_model(lora, language)
        self.slots = nn.Parameter(
            0.1 * torch.randn(spec.frame_slots, len(spec.cameras), FRAME_TOKENS, width)
        )
        self.answer = nn.Parameter(0.1 * torch.randn(width))
        self.joint_token = (
            nn.Sequential(
                nn.Linear(spec.joint_features, _JOINT_WIDTH),
                nn.GELU(),
                nn.Linear(_JOINT_WIDTH, width),
            )
            if spec.joints
            else None
        )
        self.heads = nn.Linear(width, 2)
        nn.init.zeros_(self.heads.weight)

    def forward(
        self,
        frames: Tensor,
        joints: Tensor | None,
        text: Tensor,
        text_owner: Tensor,
        text_position: Tensor,
        asks: Tensor,
    ) -> Tensor:
        """Logits of done and progress, for the instructions that `asks` numbers for each window."""
        batch, questions = asks.shape
        seen = (frames + self.slots).flatten(1, 3)
        if self.joint_token is not None:
            seen = torch.cat([seen, self.joint_token(joints)[:, None]], dim=1)
        windows = torch.cat([seen, self.answer.expand(batch, questions, -1)], dim=1)
        sequence = torch.cat([text, windows.flatten(0, 1)])
        mask, positions = _layout(text_owner, text_position, asks, seen.shape[1])
        hidden = self.language(
            inputs_embeds=sequence[None],
            attention_mask=mask[None, None],
            position_ids=positions[None],
            use_cache=False,
        ).last_hidden_state[0, len(text) :]
        logits: Tensor = self.heads(hidden.reshape(batch, -1, hidden.shape[-1])[:, -questions:])
        return logits


def _layout(
    text_owner: Tensor, text_position: Tensor, asks: Tensor, seen: int
) -> tuple[Tensor, Tensor]:
    """The attention mask and positions of the text followed by each window and its answers."""
    batch, questions = asks.shape
    steps = torch.arange(seen + questions, device=asks.device, dtype=torch.float32)
    index = torch.arange(batch, device=asks.device, dtype=torch.float32)
    window = torch.cat([torch.full_like(text_owner, -1), index.repeat_interleave(len(steps))])
    observed = -2.0  # The owner of frame and joint tokens, which belong to no question.
    owners = torch.cat([asks.new_full((batch, seen), observed), asks], dim=1)
    owner = torch.cat([text_owner, owners.flatten()])
    window_positions = torch.where(steps < seen, steps, _ANSWER_POSITION)
    positions = torch.cat([text_position + _ANSWER_POSITION, window_positions.repeat(batch)])

    same_window, same_owner = window[:, None] == window, owner[:, None] == owner
    earlier = positions[:, None] >= positions
    allowed = (same_window & (owner == observed)) | (
        same_owner & earlier & (same_window | (window == -1))
    )
    return torch.where(allowed, 0.0, _MASKED), positions


class StudentModel(nn.Module):
    def __init__(self, pooler: FramePooler, decider: Decider) -> None:
        super().__init__()
        self.pooler = pooler
        self.decider = decider
