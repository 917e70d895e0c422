"""The student's language side: the LoRA adapter and the heads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.helpers import disable_input_dtype_casting
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers import DynamicCache

from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.training.model.backbone import Backbone
from stageguard_ros.training.model.option_head import OptionHead
from stageguard_ros.training.model.pooler import FRAME_TOKENS, FramePooler, Projection
from stageguard_ros.training.model.readout import Readout
from stageguard_ros.training.model.verifier import Verifier
from stageguard_ros.training.model.word_head import WordHead
from stageguard_ros.training.settings import TrainSettings

MAX_TEXT_TOKENS = 48
QUESTIONS = 4

_JOINT_WIDTH = 128
_ANSWER_POSITION = 2 * MAX_TEXT_TOKENS
_MASKED = -1e4  # Finite in fp16, and still zero after a softmax.

# For each token: its window (-1 for text), the instruction that owns it, and its position.
_Places = tuple[Tensor, Tensor, Tensor]
_OBSERVED = -2.0  # The owner of frame and joint tokens, which belong to no question.


class Decider(nn.Module):
    """One pass of the language model answers several questions about each window.

    An answer token sees its window and its own instruction. Instructions see only themselves, so
    a whole batch is laid out as one sequence that shares a single copy of the text. The words of an
    explanation come last and see the answer, which does not see them.
    """

    def __init__(self, backbone: Backbone, spec: InputSpec, lora_rank: int) -> None:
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
        self.readout = Readout(len(spec.cameras), width)
        self.option_head: OptionHead | None = None

    @contextmanager
    def for_training(self, dtype: torch.dtype) -> Iterator[None]:
        """The frozen matrices are cast once, not at each step, and afterwards are exact again."""
        layers = (each for each in self.language.modules() if isinstance(each, LoraLayer))
        frozen = [(weight := layer.get_base_layer().weight, weight.data) for layer in layers]
        for weight, exact in frozen:
            weight.data = exact.to(dtype)
        with disable_input_dtype_casting(self.language):
            yield
        for weight, exact in frozen:
            weight.data = exact

    def add_option_head(self, spec: InputSpec) -> None:
        self.option_head = OptionHead(spec, len(self.answer))

    def add_word_head(self, backbone: Backbone, vocabulary: Sequence[int]) -> None:
        self.word_head = WordHead(backbone.language_head[list(vocabulary)])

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
        windows = self._windows(frames, joints, asks)
        parts = [text, windows.flatten(0, 1)]
        places = [_text_places(text_owner, text_position), _window_places(asks, windows.shape[1])]
        if words is not None:
            words = torch.cat([self.word_head.opening.expand(len(words), 1, -1), words], dim=1)
            parts.append(words.flatten(0, 1))
            places.append(_word_places(asks[: len(words), 0], words.shape[1]))
        hidden = self._run(torch.cat(parts), places).split([len(part) for part in parts])
        logits = self._logits(hidden[1].reshape(windows.shape), frames, asks)
        if words is None:
            return logits, None
        instruction = (asks[: len(words), :1] == text_owner).to(text.dtype) @ text
        said = hidden[2].reshape(words.shape)
        return logits, self.word_head(said, instruction, logits[: len(words), 0, 0])

    def read(self, text: Tensor, text_owner: Tensor, text_position: Tensor) -> Tensor:
        """All that an answer takes from the instructions, which no window changes: their keys and
        values, as [layer, 2, head, token, feature]."""
        self._run(text, [_text_places(text_owner, text_position)], cache := DynamicCache())
        return torch.stack([torch.cat([each.keys, each.values]) for each in cache.layers])

    def judge(
        self, frames: Tensor, joints: Tensor | None, read: Tensor, text_owner: Tensor, asks: Tensor
    ) -> Tensor:
        """The logits of `forward`, from instructions that have been `read`."""
        cache, windows = DynamicCache(), self._windows(frames, joints, asks)
        for layer, its in enumerate(read):
            cache.update(its[:1], its[1:], layer)
        # Their own positions are in the keys already. Here they only have to come first.
        text = _text_places(text_owner, torch.zeros_like(text_owner))
        hidden = self._run(
            windows.flatten(0, 1), [text, _window_places(asks, windows.shape[1])], cache
        )
        return self._logits(hidden.reshape(windows.shape), frames, asks)

    def _windows(self, frames: Tensor, joints: Tensor | None, asks: Tensor) -> Tensor:
        """[window, token, width]: what was seen, and then an answer token for each question."""
        seen = [(frames + self.slots).flatten(1, 3)]
        if self.joint_token is not None:
            seen.append(self.joint_token(joints)[:, None])
        return torch.cat([*seen, self.answer.expand(*asks.shape, -1)], dim=1)

    def _run(
        self, tokens: Tensor, places: Sequence[_Places], cache: DynamicCache | None = None
    ) -> Tensor:
        """`places` are those of what the cache holds, and then of `tokens`."""
        window, owner, positions = (torch.cat(each) for each in zip(*places, strict=True))
        outputs = self.language(
            None,
            _mask(window, owner, positions)[None, None, -len(tokens) :],
            positions[None, -len(tokens) :],
            cache,  # By position, since transformers is renaming it.
            inputs_embeds=tokens[None],
            use_cache=cache is not None,
        )
        hidden: Tensor = outputs.last_hidden_state[0]
        return hidden

    def _logits(self, hidden: Tensor, frames: Tensor, asks: Tensor) -> Tensor:
        answers = hidden[:, -asks.shape[1] :]
        logits: Tensor = self.heads(answers) + self.readout(answers, frames[:, -1])
        if self.option_head is not None:
            logits = torch.cat([logits, self.option_head(answers, frames)], dim=-1)
        return logits


def _count(size: int, like: Tensor) -> Tensor:
    return torch.arange(size, device=like.device, dtype=torch.float32)


def _text_places(owner: Tensor, position: Tensor) -> _Places:
    return torch.full_like(owner, -1), owner, position + _ANSWER_POSITION


def _window_places(asks: Tensor, length: int) -> _Places:
    batch, steps, seen = len(asks), _count(length, asks), length - asks.shape[1]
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
    """All but the vision tower. Its input is patches that have been through `projection`."""

    def __init__(
        self,
        backbone: Backbone,
        projection: Projection,
        spec: InputSpec,
        instructions: Sequence[str],
        settings: TrainSettings,
    ) -> None:
        super().__init__()
        torch.manual_seed(settings.seed)
        self.projection = projection
        self.pooler = FramePooler(projection.basis.shape[1], settings.detectors, backbone.width)
        self.decider = Decider(backbone, spec, settings.lora_rank)
        self.instructions = tuple(instructions)
        # With a pooler of its own, which training on windows leaves alone.
        self.verifier = Verifier(deepcopy(self.pooler), len(spec.cameras), len(instructions))
        self.verifier.requires_grad_(False)

    def start_verifier(self) -> None:
        self.verifier.pooler.load_state_dict(self.pooler.state_dict())
        self.verifier.summary.load_state_dict(self.decider.readout.summary.state_dict())

    def learn_from_verifier(self) -> None:
        self.pooler.load_state_dict(self.verifier.pooler.state_dict())
        self.decider.readout.summary.load_state_dict(self.verifier.summary.state_dict())

    def forward(
        self, patches: Tensor, *rest: Tensor | None, one_mask: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        logits, word_logits = self.decider(self.pooler(patches, one_mask), *rest)
        return logits, word_logits
