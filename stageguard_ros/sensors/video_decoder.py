"""A video topic's packets in, pictures out. What may be smeared comes out as a problem."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from statistics import median
from types import ModuleType
from typing import Any, NoReturn

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import NS_PER_S, Pixels
from stageguard_ros.sensors.nal_units import Access, NalStream

MAX_VIDEO_PIXELS = 4096 * 4096  # A decoder holds up to 16 pictures.
MAX_PACKET_BYTES = 32 << 20

_MID_STREAM = "the video was joined between key frames; waiting for the next one"
_NO_PARAMETER_SETS = (
    "the video's parameter sets (SPS, PPS) have not come; "
    "make the encoder repeat them with each key frame"
)
_LOST = "a video packet was lost; waiting for the next key frame"
_DAMAGED = "a video packet is damaged or follows a lost one; waiting for the next key frame"
_PENDING_KEPT = 32
_SHORTEST_COUNT = 16  # H.264 numbers its pictures modulo this, or more.
_SEES_LOST_HEVC = 62  # Before this libavcodec, the decoder makes up missing pictures in silence.


@dataclass(frozen=True)
class Packet:
    codec: str
    data: bytes
    stamp_ns: int
    received_ns: int


@dataclass(frozen=True)
class Picture:
    """With a `problem` it stands for a picture that cannot be trusted, and `load` raises."""

    stamp_ns: int
    received_ns: int
    load: Callable[[], Pixels]
    resolution: str = ""
    problem: str = ""


class VideoDecoder:
    """Give it every packet, in order of arrival. It raises nothing."""

    def __init__(self) -> None:
        self._last: Packet | None = None
        self._nal: NalStream | None = None
        self._context: Any = None  # None from a fault until the next key frame.
        self._problem = _MID_STREAM
        self._sets_are_due = False
        self._number = 0
        self._pending: dict[int, tuple[int, int]] = {}  # The times of pictures yet to come out.
        self._in_order = True
        # In an open GOP that was joined late, errors are usual until the next key frame.
        self._is_joining = self._has_stumbled = False
        self._cadence = _Cadence()

    def feed(self, packet: Packet) -> list[Picture]:
        if (last := self._last) and (packet.stamp_ns, packet.data) == (last.stamp_ns, last.data):
            return []
        pictures, self._last = [], packet
        if not last or last.codec != packet.codec:
            pictures = self.finish()
            self._nal = NalStream(packet.codec) if packet.codec in ("h264", "hevc") else None
        elif packet.stamp_ns and packet.stamp_ns < last.stamp_ns - 2 * NS_PER_S:  # A looping bag.
            pictures = self.finish()
        try:
            return pictures + self._decode(packet)
        except StageGuardError as error:
            return pictures + self._refuse(packet, str(error))

    def skip(self, packet: Packet, problem: str) -> list[Picture]:
        """For a packet that there is no time to decode."""
        if self._nal:
            with suppress(StageGuardError):
                self._nal.read(packet.data)  # Its parameter sets may never come again.
        return self._refuse(packet, problem)

    def finish(self) -> list[Picture]:
        """The pictures that the decoder has held back, in case a later one came before them."""
        pictures = []
        if self._context:
            with suppress(StageGuardError):
                pictures = self._pictures(None, is_vouched=True)
        self._context, self._problem = None, _MID_STREAM
        return pictures

    def _refuse(self, packet: Packet, problem: str) -> list[Picture]:
        self._context, self._problem = None, problem
        return [_unusable(packet.stamp_ns, packet.received_ns, problem)]

    def _decode(self, packet: Packet) -> list[Picture]:
        if len(data := packet.data) > MAX_PACKET_BYTES:
            raise StageGuardError(
                f"a video packet is over the limit of {MAX_PACKET_BYTES >> 20} MiB; "
                "lower the bit rate"
            )
        # The other codecs' decoders refuse to start anywhere but at a key frame.
        access = self._nal.read(data) if self._nal and data else Access(self._context is None)
        if access is None or not data:
            self._sets_are_due = True
            return []
        if access.follows is False and self._context:
            self._context, self._problem = None, _LOST
        av, is_starting = _import_av(), self._context is None
        if is_starting:
            self._start(av, packet.codec, access)
        elif access.is_key:
            self._is_joining = False
        if self._nal and self._sets_are_due:
            data, self._sets_are_due = self._nal.parameter_sets + data, False
        coded = av.Packet(len(data))  # Made by size, it has the padding that decoders read into.
        coded.update(data)
        coded.pts = self._expect(packet)
        sees_loss = av.library_versions["libavcodec"][0] >= _SEES_LOST_HEVC
        is_hevc = packet.codec == "hevc"
        try:
            pictures = self._pictures(coded, sees_loss if is_hevc else bool(access.follows))
        except StageGuardError as error:
            if is_starting and not self._nal and str(error) == _DAMAGED:  # It was no key frame.
                raise StageGuardError(self._problem) from error
            raise
        if is_hevc and not sees_loss and self._context.has_b_frames:  # Stamps would tell too late.
            raise StageGuardError("H.265 with B-frames needs PyAV 16; run pip install -U av")
        return pictures

    def _start(self, av: ModuleType, codec: str, access: Access) -> None:
        if not access.is_key:
            raise StageGuardError(self._problem)
        if self._nal and not self._nal.parameter_sets:
            raise StageGuardError(_NO_PARAMETER_SETS)
        try:
            # FFmpeg's own AV1 decoder needs a GPU.
            context = av.CodecContext.create("libdav1d" if codec == "av1" else codec, "r")
        except ValueError as error:
            raise StageGuardError(f"this PyAV has no {codec} decoder; install its wheel") from error
        context.thread_count = 1  # Each further thread would hold a picture back.
        # The allowance is for the decoder's padding.
        context.options = {"err_detect": "explode", "max_pixels": str(MAX_VIDEO_PIXELS * 9 // 8)}
        self._context, self._sets_are_due = context, True
        self._pending, self._in_order = {}, True
        self._is_joining, self._has_stumbled = access.looks_back, False
        self._cadence.restart()

    def _expect(self, packet: Packet) -> int:
        self._number += 1
        self._in_order &= all(stamp_ns <= packet.stamp_ns for stamp_ns, _ in self._pending.values())
        self._pending[self._number] = packet.stamp_ns, packet.received_ns
        self._pending.pop(self._number - _PENDING_KEPT, None)
        return self._number

    def _pictures(self, coded: Any, is_vouched: bool) -> list[Picture]:
        try:
            frames = self._context.decode(coded)
        except _import_av().FFmpegError:
            frames = None
        _check_size(self._context.width, self._context.height)
        if frames is None and self._is_joining and self._context.has_b_frames:
            frames, self._has_stumbled = [], True
        if frames is None or any(frame.is_corrupt for frame in frames):
            raise StageGuardError(_DAMAGED)
        pictures = []
        for frame in (frame for frame in frames if frame.pts in self._pending):
            stamp_ns, received_ns = self._times(frame)
            if self._cadence.has_gap(stamp_ns or received_ns, frame.key_frame, is_vouched):
                raise StageGuardError(_LOST)
            self._has_stumbled &= self._is_joining or not frame.key_frame
            if self._has_stumbled:
                pictures.append(_unusable(stamp_ns, received_ns, self._problem))
            else:
                size = f"{frame.width}x{frame.height}"
                pictures.append(Picture(stamp_ns, received_ns, partial(_to_rgb, frame), size))
        return pictures

    def _times(self, frame: Any) -> tuple[int, int]:
        """With B-frames, a packet may bear its own picture's stamp or the next one in turn."""
        if frame.key_frame or self._cadence.is_new:  # No earlier packet can come out any more.
            self._pending = {n: times for n, times in self._pending.items() if n >= frame.pts}
        if self._in_order and self._context.has_b_frames:
            first = min(self._pending, key=self._pending.__getitem__)
            times, self._pending[first] = self._pending[first], self._pending[frame.pts]
            self._pending[frame.pts] = times
        return self._pending.pop(frame.pts)


class _Cadence:
    """Tells from the pictures' times of a loss that the stream itself does not show."""

    def __init__(self) -> None:
        self._steps_ns: deque[int] = deque(maxlen=15)
        self._last_ns: int | None = None
        self._since_key = self._key_interval = 0

    @property
    def is_new(self) -> bool:
        return self._last_ns is None

    def restart(self) -> None:
        self._last_ns = None

    def has_gap(self, time_ns: int, is_key: bool, is_vouched: bool) -> bool:
        """A picture that the stream vouches for can still follow the loss of a whole cycle."""
        last_ns, self._last_ns = self._last_ns, time_ns
        if is_key:
            self._key_interval, self._since_key = self._since_key, 0
        self._since_key += 1
        if last_ns is None or time_ns <= last_ns:
            return False
        self._steps_ns.append(time_ns - last_ns)
        cycle = min(max(self._key_interval, self._since_key, 2), _SHORTEST_COUNT)
        missing = (time_ns - last_ns) / median(self._steps_ns) - 1
        return not is_key and missing > (cycle if is_vouched else 1) - 0.4


def _import_av() -> ModuleType:
    try:
        import av
    except Exception as error:  # A broken install fails in several ways.
        raise StageGuardError(
            "video needs PyAV, which does not import; run pip install av"
        ) from error
    return av


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_VIDEO_PIXELS:
        raise StageGuardError(
            f"the video is {width}x{height}, and the limit is {MAX_VIDEO_PIXELS >> 20} megapixels; "
            "lower the camera's resolution"
        )


def _to_rgb(frame: Any) -> Pixels:
    av = _import_av()
    try:
        # The frame's own converter must not be shared, and two threads may load one picture.
        rgb = av.video.reformatter.VideoReformatter().reformat(frame, format="rgb24")
    except av.FFmpegError as error:
        raise StageGuardError(
            f"the video's colours cannot be converted ({error.strerror}); encode it as yuv420p"
        ) from error
    return rgb.to_ndarray()  # type: ignore[no-any-return]


def _unusable(stamp_ns: int, received_ns: int, problem: str) -> Picture:
    def load() -> NoReturn:
        raise StageGuardError(problem)

    return Picture(stamp_ns, received_ns, load, problem=problem)
