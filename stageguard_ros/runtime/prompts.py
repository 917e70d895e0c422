"""Instructions as the decision graph reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import Floats


@dataclass(frozen=True)
class Prompt:
    """Several instructions side by side.

    For each token: its embedding, the number of its instruction (-1 for padding), and its position
    counted back from that instruction's end. So a verdict does not depend on the packing.
    """

    text: Floats
    text_owner: Floats
    text_position: Floats
    count: int

    @property
    def inputs(self) -> dict[str, Floats]:
        return {
            "text": self.text,
            "text_owner": self.text_owner,
            "text_position": self.text_position,
        }


class PromptWriter:
    def __init__(self, tokenizer: Path, embeddings: np.ndarray, max_tokens: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        # "<image>" in an instruction is the user's text, not a control token.
        self._tokenizer.encode_special_tokens = True
        self._embeddings = embeddings
        self._max_tokens = max_tokens

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens))).strip()

    def embed(self, tokens: list[int] | np.ndarray) -> Floats:
        return np.asarray(self._embeddings[tokens], np.float32)

    def tokenize(self, instruction: str) -> list[int]:
        ids = self.encode(instruction)
        if len(ids) > self._max_tokens:
            raise StageGuardError(
                f"the instruction '{instruction[:40]}...' is {len(ids)} tokens long and the "
                f"student reads {self._max_tokens}; shorten it"
            )
        return ids

    def write(self, instructions: Sequence[str], length: int = 0) -> Prompt:
        """One prompt with all the instructions, padded to `length` tokens."""
        tokens = [self.tokenize(instruction) for instruction in instructions]
        ids = [token for each in tokens for token in each]
        owner = [number for number, each in enumerate(tokens) for _ in each]
        position = [back for each in tokens for back in range(-len(each), 0)]
        padding = max(0, length - len(ids))
        return Prompt(
            text=np.pad(self.embed(ids), ((0, padding), (0, 0))),
            text_owner=np.array(owner + [-1] * padding, np.float32),
            text_position=np.array(position + [0] * padding, np.float32),
            count=len(tokens),
        )

    def pack(self, instructions: Sequence[str], questions: int) -> list[Prompt]:
        """Prompts of the graph's fixed size that hold all the instructions, in order."""
        groups: list[list[str]] = []
        room = 0
        for instruction in instructions:
            size = len(self.tokenize(instruction))
            if not groups or size > room or len(groups[-1]) == questions:
                groups.append([])
                room = self._max_tokens
            groups[-1].append(instruction)
            room -= size
        return [self.write(group, self._max_tokens) for group in groups]
