"""The trained parts of the student: the frame pooler, the LoRA adapter and the heads."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.model.backbone import Backbone
from stageguard_ros.training.model.option_head import OptionHead
from stageguard_ros.training.settings import TrainSettings

MAX_TEXT_TOKENS = 48
QUESTIONS = 4
FRAME_TOKENS = 2

_POOL_WIDTH = 256
_JOINT_WIDTH = 128
_ANSWER_POSITION = 2 * MAX_TEXT_TOKENS
_HEAD_SCALE = 0.25  # The pretrained head expects the last layer, so it starts out unsure.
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
        self.gather = nn.Conv2d(_POOL_WIDTH, _POOL_WIDTH, 3, padding=1, groups=_POOL_WIDTH)
        self.combine = nn.Linear(_POOL_WIDTH, _POOL_WIDTH)
        self.dropout = nn.Dropout(0.1)
        self.project = nn.Linear(_POOL_WIDTH, width)

    def pool(self, patches: Tensor) -> Tensor:
        """Each detector's mean over the image, and its peak, which a small object can set."""
        # Standardising the weights equals standardising the patches, and is far less work.
        weight = self.detect.weight / self.spread
        bias = self.detect.bias - weight @ self.mean
        found = nn.functional.gelu(nn.functional.linear(patches, weight, bias))
        found = found + nn.functional.gelu(self.combine(self._neighbours(found)))
        return torch.stack([found.mean(dim=-2), found.max(dim=-2).values], dim=-2)

    def _neighbours(self, found: Tensor) -> Tensor:
        """What lies around each patch, since "held" and "on" are about two things side by side."""
        side = math.isqrt(int(found.shape[-2]))
        grid = found.reshape(-1, side, side, _POOL_WIDTH).permute(0, 3, 1, 2)
        near: Tensor = self.gather(grid).permute(0, 2, 3, 1).reshape(found.shape)
        return near

    def forward(self, patches: Tensor, one_mask: bool = False) -> Tensor:
        """With `one_mask`, a window's slots lose the same features, so that they still compare."""
        pooled = self.pool(patches)
        if one_mask:
            kept = pooled * self.dropout(torch.ones_like(pooled[:, :1]))
        else:
            kept = self.dropout(pooled)
        tokens: Tensor = self.project(kept)
        return tokens


class Decider(nn.Module):
    """One pass of the language model answers several questions about each window.

    An answer token sees its window and its own instruction. Instructions see only themselves, so
    a whole batch is laid out as one sequence that shares a single copy of the text. The words of an
    explanation come last and see the answer, which does not see them.
    """

    def __init__(
        self,
        backbone: Backbone,
        spec: InputSpec,
        vocabulary: Sequence[int],
        lora_rank: int,
        learns_qa: bool = False,
    ) -> None:
        super().__init__()
        width = backbone.width
        projections = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]
        # Alpha equals the rank, so that the merged weight is W + BA with no factor.
        lora = LoraConfig(r=lora_rank, lora_alpha=lora_rank, target_modules=projections)
        self.language = inject_adapter_in_model(lora, backbone.language)
        self.slots = nn.Parameter(
            0.1 * torch.randn(spec.frame_slots, len(spec.cameras), FRAME_TOKENS, width)
        )
        self.answer = nn.Parameter(0.1 * torch.randn(width))
        self.joint_token = None
        if spec.joints:
            first = nn.Linear(spec.joint_features, _JOINT_WIDTH)
            self.joint_token = nn.Sequential(first, nn.GELU(), nn.Linear(_JOINT_WIDTH, width))
        self.heads = nn.Linear(width, 2)
        nn.init.zeros_(self.heads.weight)
        self.option_head = OptionHead(spec, width) if learns_qa else None
        if vocabulary:
            self.opening = nn.Parameter(0.1 * torch.randn(width))
            self.word_head = nn.Parameter(_HEAD_SCALE * backbone.language_head[list(vocabulary)])

    def forward(
        self,
        frames: Tensor,
        joints: Tensor | None,
        text: Tensor,
        text_owner: Tensor,
        text_position: Tensor,
        asks: Tensor,
        words: Tensor | None = None,
    ) -> tuple[Tensor, Tensor | None]:
        """Logits of done and progress, for the instructions that `asks` numbers for each window.

        One that learns process questions adds a third, for the instruction as an option.

        `words` holds embeddings of what has been said so far about the first question of the first
        windows. With it come the logits of the first word and of the one after each.
        """
        batch, questions = asks.shape
        seen = (frames + self.slots).flatten(1, 3)
        if self.joint_token is not None:
            seen = torch.cat([seen, self.joint_token(joints)[:, None]], dim=1)
        windows = torch.cat([seen, self.answer.expand(batch, questions, -1)], dim=1)
        parts = [text, windows.flatten(0, 1)]
        places = [
            (torch.full_like(text_owner, -1), text_owner, text_position + _ANSWER_POSITION),
            _window_places(asks, seen.shape[1]),
        ]
        if words is not None:
            words = torch.cat([self.opening.expand(len(words), 1, -1), words], dim=1)
            parts.append(words.flatten(0, 1))
            places.append(_word_places(asks[: len(words), 0], words.shape[1]))
        window, owner, positions = (torch.cat(each) for each in zip(*places, strict=True))
        outputs = self.language(
            inputs_embeds=torch.cat(parts)[None],
            attention_mask=_mask(window, owner, positions)[None, None],
            position_ids=positions[None],
            use_cache=False,
        )
        hidden = outputs.last_hidden_state[0].split([len(part) for part in parts])
        answers = hidden[1].reshape(windows.shape)[:, -questions:]
        logits = self.heads(answers)
        if self.option_head is not None:
            logits = torch.cat([logits, self.option_head(answers, frames)], dim=-1)
        return logits, None if words is None else hidden[2].reshape(words.shape) @ self.word_head.T


# For each token: its window (-1 for text), the instruction that owns it, and its position.
_Places = tuple[Tensor, Tensor, Tensor]
_OBSERVED = -2.0  # The owner of frame and joint tokens, which belong to no question.


def _count(size: int, like: Tensor) -> Tensor:
    return torch.arange(size, device=like.device, dtype=torch.float32)


def _window_places(asks: Tensor, seen: int) -> _Places:
    batch, steps = len(asks), _count(seen + asks.shape[1], asks)
    owners = torch.cat([asks.new_full((batch, seen), _OBSERVED), asks], dim=1)
    positions = torch.where(steps < seen, steps, _ANSWER_POSITION)
    windows = _count(batch, asks).repeat_interleave(len(steps))
    return windows, owners.flatten(), positions.repeat(batch)


def _word_places(owners: Tensor, length: int) -> _Places:
    positions = _ANSWER_POSITION + 1 + _count(length, owners)
    windows = _count(len(owners), owners).repeat_interleave(length)
    return windows, owners.repeat_interleave(length), positions.repeat(len(owners))


def _mask(window: Tensor, owner: Tensor, positions: Tensor) -> Tensor:
    same_window, same_owner = window[:, None] == window, owner[:, None] == owner
    earlier = positions[:, None] >= positions
    allowed = (same_window & (owner == _OBSERVED)) | (
        same_owner & earlier & (same_window | (window == -1))
    )
    return torch.where(allowed, 0.0, _MASKED)


def merge_adapter(decider: Decider, prefix: str) -> dict[str, np.ndarray]:
    """Fold each LoRA pair into its layer, and return the pairs under the base model's keys."""
    language, adapter = decider.language, {}
    for name, layer in list(language.named_modules()):
        if isinstance(layer, LoraLayer):
            key = f"{prefix}.{name}.weight"
            adapter[f"{key}.lora_A"] = layer.lora_A["default"].weight.detach().numpy()
            adapter[f"{key}.lora_B"] = layer.lora_B["default"].weight.detach().numpy()
            layer.merge()
            language.set_submodule(name, layer.get_base_layer())
    return adapter


class StudentModel(nn.Module):
    def __init__(self, pooler: FramePooler, decider: Decider) -> None:
        super().__init__()
        self.pooler = pooler
        self.decider = decider

    def forward(
        self, patches: Tensor, *rest: Tensor | None, one_mask: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        logits, word_logits = self.decider(self.pooler(patches, one_mask), *rest)
        return logits, word_logits


def build_student(
    backbone: Backbone,
    demonstrations: Sequence[Demonstration],
    spec: InputSpec,
    vocabulary: Sequence[int],
    settings: TrainSettings,
    learns_qa: bool,
) -> StudentModel:
    torch.manual_seed(settings.seed)
    some = np.concatenate([d.patches[:: max(1, len(d.patches) // 8), 0] for d in demonstrations])
    features = torch.from_numpy(some).float().flatten(0, -2)
    return StudentModel(
        FramePooler(features.mean(dim=0), features.std(dim=0) + 1e-3, backbone.width),
        Decider(backbone, spec, vocabulary, settings.lora_rank, learns_qa),
    )
