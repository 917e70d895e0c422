"""Out-of-distribution detection: is a view like those that the student was trained on?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from stageguard_ros.core.errors import StageGuardError, TransientError
from stageguard_ros.core.samples import Floats

_SLIGHT = 1.5
_STORED_SCALE = 256.0  # Lifts the small numbers of `axes` into fp16's precise range.


@dataclass(frozen=True)
class OodDetector:
    """Each camera's distance from the usual, scaled so that 1 is the limit.

    It is the geometric mean of a Mahalanobis distance for each statistic of the image's patches.
    `centre` and `spread` are [camera, statistic, feature].
    """

    centre: Floats
    spread: Floats
    axes: Floats

    def distances(self, scenes: Floats) -> Floats:
        """From the statistics end to end, as [..., camera, feature], to [..., camera]."""
        count, features = self.centre.shape[1:]
        known = scenes[..., : count * features].reshape(*scenes.shape[:-1], count, features)
        standard = (known - self.centre) / self.spread
        # einsum keeps to this thread. A BLAS product would leave others spinning after it.
        whitened = np.einsum("...csf,csfa->...csa", standard, self.axes)
        return np.asarray(np.linalg.norm(whitened, axis=-1).prod(axis=-1) ** (1 / count))

    def check(self, scenes: Floats, cameras: Sequence[str]) -> None:
        distances = self.distances(scenes)
        if distances.max() > 1:
            raise (TransientError if distances.max() < _SLIGHT else StageGuardError)(
                f"camera {cameras[int(distances.argmax())]} shows something unlike the "
                "demonstrations; check its topic, its lens and where it points, "
                "or train on recordings of this scene"
            )

    def to_bytes(self) -> bytes:
        arrays = vars(self) | {"axes": (self.axes * _STORED_SCALE).astype(np.float16)}
        return bytes(save({name: np.ascontiguousarray(each) for name, each in arrays.items()}))

    @classmethod
    def read(cls, path: Path) -> OodDetector:
        stored = load_file(path)
        if stored["centre"].ndim == 2:  # Bundles of versions 1 and 2 know only the patches' mean.
            stored = {name: each[:, None] for name, each in stored.items()}
        axes = stored["axes"].astype(np.float32) / _STORED_SCALE
        return cls(stored["centre"], stored["spread"], axes)
