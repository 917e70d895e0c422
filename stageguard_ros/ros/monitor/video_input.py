"""Decodes a video topic on a thread of its own, so that the executor never waits for it."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from rclpy.node import Node

from stageguard_ros.sensors.video_decoder import Packet, Picture, VideoDecoder

_WAIT_S = 1.0  # A packet that has waited longer is no news.
_PACKETS_KEPT = 256
_BYTES_KEPT = 64 << 20
_PICTURES_KEPT = 8
_BEHIND = (
    "the video comes faster than it is decoded, so it is skipped until the next key frame; "
    "lower its resolution or its rate"
)


class VideoInput:
    """`deliver` is called by the node's executor, like any other callback."""

    def __init__(self, node: Node, deliver: Callable[[Picture], None]) -> None:
        self._node = node
        self._changed = threading.Condition()
        self._packets: deque[tuple[Packet, float]] = deque()
        self._pictures: deque[Picture] = deque(maxlen=_PICTURES_KEPT)
        self._has_dropped = self._is_closed = False
        self._guard = node.create_guard_condition(partial(self._hand_over, deliver))
        threading.Thread(target=self._work, name="video", daemon=True).start()

    def put(self, packet: Packet) -> None:
        with self._changed:
            size = sum(len(waiting.data) for waiting, _ in self._packets)
            if len(self._packets) >= _PACKETS_KEPT or size > _BYTES_KEPT:
                self._packets.clear()
                self._has_dropped = True
            self._packets.append((packet, time.monotonic()))
            self._changed.notify()

    def close(self) -> None:
        """The thread ends by itself, once it is through with its packet."""
        with self._changed:
            self._is_closed = True
            self._pictures.clear()
            self._changed.notify()
        self._node.destroy_guard_condition(self._guard)

    def _work(self) -> None:
        decoder = VideoDecoder()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._packets or self._is_closed)
                if self._is_closed:
                    return
                packet, put_s = self._packets.popleft()
                is_behind = self._has_dropped or time.monotonic() - put_s > _WAIT_S
                self._has_dropped = False
            pictures = decoder.skip(packet, _BEHIND) if is_behind else decoder.feed(packet)
            with self._changed:
                if pictures and not self._is_closed:
                    self._pictures += pictures
                    self._guard.trigger()

    def _hand_over(self, deliver: Callable[[Picture], None]) -> None:
        with self._changed:
            pictures = [*self._pictures]
            self._pictures.clear()
        for picture in pictures:
            deliver(picture)
