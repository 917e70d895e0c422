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
    """A Mahalanobis distance for each camera, scaled so that 1 is the limit."""

    centre: Floats
    spread: Floats
    axes: Floats

    def distances(self, scenes: Floats) -> Floats:
        """From image features [..., camera, feature] to [..., camera]."""
        standard = (scenes - self.centre) / self.spread
        # einsum keeps to this thread. A BLAS product would leave others spinning after it.
        whitened = np.einsum("...cf,cfa->...ca", standard, self.axes)
        return np.asarray(np.linalg.norm(whitened, axis=-1))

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
        axes = stored["axes"].astype(np.float32) / _STORED_SCALE
        return cls(stored["centre"], stored["spread"], axes)
