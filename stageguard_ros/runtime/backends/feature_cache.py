"""Keeps the features of recent frames on the GPU, so that a window is put together there."""

from collections import OrderedDict

import numpy as np

from stageguard_ros.runtime.backends.cuda import Cuda

_SLOTS = 128


class FeatureCache:
    """A slot is found by its array on the host. The one that has been unused longest goes first."""

    def __init__(self, cuda: Cuda, slot_bytes: int) -> None:
        self._cuda = cuda
        first = cuda.allocate(_SLOTS * slot_bytes)
        self._free = [first + slot * slot_bytes for slot in range(_SLOTS)]
        self._held: OrderedDict[int, tuple[np.ndarray, int]] = OrderedDict()

    def put(self, array: np.ndarray, source: int) -> None:
        """`source` is where the GPU has the array's values now."""
        address = self._free.pop() if self._free else self._held.popitem(last=False)[1][1]
        self._cuda.move(address, source, array.nbytes)
        array.flags.writeable = False
        self._held[id(array)] = array, address  # Holding the array keeps its id from reuse.

    def take(self, array: np.ndarray, target: int) -> bool:
        """Copy the array's values to `target` on the GPU, if they are here."""
        if id(array) not in self._held:
            return False
        self._held.move_to_end(id(array))
        self._cuda.move(target, self._held[id(array)][1], array.nbytes)
        return True
