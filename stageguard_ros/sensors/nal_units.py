"""Reads enough of an H.264 or H.265 packet to tell whether a decoder can take it up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from stageguard_ros.core.errors import StageGuardError

_START_CODE = b"\0\0\1"
_UNITS_READ = 1024
_UNIT_BYTES_READ = 4096  # More than a parameter set or the head of a slice needs.
_PARAMETER_SETS_KEPT = 32
_AVC_SLICE, _AVC_IDR, _AVC_SEI, _AVC_SPS, _AVC_PPS = 1, 5, 6, 7, 8
_RECOVERY_POINT = 6
# The profiles whose SPS describes the chroma format and may hold scaling lists.
_AVC_HIGH_PROFILES = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
_HEVC_SLICES, _HEVC_KEYS, _HEVC_PARAMETER_SETS = range(32), range(16, 24), range(32, 35)


@dataclass(frozen=True)
class Access:
    """What a packet with a picture says about its place in the stream."""

    is_key: bool
    follows: bool | None = None  # Whether no reference picture is missing, if that can be told.
    looks_back: bool = False  # A key frame after which pictures may still name earlier ones.


class _Bits:
    """Raises ValueError past the end."""

    def __init__(self, payload: bytes) -> None:
        payload = payload.replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(payload, "big"), 8 * len(payload)

    def take(self, count: int) -> int:
        self._left -= count
        return self._value >> self._left & (1 << count) - 1

    def golomb(self) -> int:
        zeros = self._left - (self._value & (1 << self._left) - 1).bit_length()
        return self.take(2 * zeros + 1) - 1


class NalStream:
    """Follows one Annex B stream of `codec`, which is "h264" or "hevc"."""

    def __init__(self, codec: str) -> None:
        self._is_avc = codec == "h264"
        self._parameter_sets: dict[int, list[bytes]] = {}  # By their type of unit.
        self._renewed: set[int] = set()  # The types that have come since the last picture.
        self._number_bits = 0
        self._reference_number = 0
        self._after_idr = False

    @property
    def parameter_sets(self) -> bytes:
        """The latest, for a decoder that has missed them."""
        kinds = sorted(self._parameter_sets)
        return b"".join(_START_CODE + it for kind in kinds for it in self._parameter_sets[kind])

    def read(self, data: bytes) -> Access | None:
        """None for a packet with no picture, such as parameter sets that are sent apart."""
        if not re.match(b"\0\0+\1", data):
            raise StageGuardError(
                "a video packet has no start code; publish Annex B, with one picture a message"
            )
        units = [*_units(data)]
        try:
            access = self._avc(units) if self._is_avc else self._hevc(units)
        except ValueError as error:
            raise StageGuardError("a video packet's header is damaged") from error
        if access:
            self._renewed.clear()
        return access

    def _hevc(self, units: list[bytes]) -> Access | None:
        for unit in units:
            kind = unit[0] >> 1 & 0x3F
            if kind in _HEVC_PARAMETER_SETS:
                self._keep(kind, unit)
            elif kind in _HEVC_SLICES:
                return Access(kind in _HEVC_KEYS)
        return None

    def _avc(self, units: list[bytes]) -> Access | None:
        recovers = False
        for unit in units:
            kind = unit[0] & 0x1F
            if kind == _AVC_SPS:
                self._number_bits = _frame_number_bits(_Bits(unit[1:]))
            if kind in (_AVC_SPS, _AVC_PPS):
                self._keep(kind, unit)
            elif kind == _AVC_SEI:
                recovers |= _has_recovery_point(unit[1:].replace(b"\0\0\3", b"\0\0"))
            elif kind in (_AVC_SLICE, _AVC_IDR):
                is_idr = kind == _AVC_IDR
                return Access(recovers or is_idr, self._follows(unit, is_idr), not is_idr)
        return None

    def _follows(self, unit: bytes, is_idr: bool) -> bool | None:
        """FFmpeg hides a gap in `frame_num` by repeating a picture, and says nothing."""
        header = _Bits(unit[1:32])
        for _ in ("first_mb_in_slice", "slice_type", "pic_parameter_set_id"):
            header.golomb()
        number = header.take(self._number_bits)
        follows = is_idr or number == (self._reference_number + 1) % (1 << self._number_bits)
        # After the count has wrapped, a lost IDR picture leaves no gap in it.
        is_doubtful = follows and number == 1 and not self._after_idr
        if unit[0] & 0x60:  # nal_ref_idc: later pictures may refer to this one.
            self._reference_number, self._after_idr = number, is_idr
        return None if is_doubtful else follows

    def _keep(self, kind: int, unit: bytes) -> None:
        """New ones replace the old, so that a damaged one does not spoil every later start."""
        earlier = self._parameter_sets[kind] if kind in self._renewed else []
        self._parameter_sets[kind] = [*earlier, unit][-_PARAMETER_SETS_KEPT:]
        self._renewed.add(kind)


def _units(data: bytes) -> Iterator[bytes]:
    starts = [match.start() for match in islice(re.finditer(_START_CODE, data), _UNITS_READ)]
    for start, end in pairwise([*starts, len(data)]):
        if unit := data[start + len(_START_CODE) : min(end, start + _UNIT_BYTES_READ)]:
            yield unit


def _frame_number_bits(sps: _Bits) -> int:
    """See section 7.3.2.1.1 of H.264."""
    profile = sps.take(24) >> 16
    sps.golomb()  # seq_parameter_set_id
    if profile in _AVC_HIGH_PROFILES:
        is_444 = sps.golomb() == 3
        sps.take(is_444)  # separate_colour_plane_flag
        sps.golomb(), sps.golomb(), sps.take(1)  # The bit depths, and the lossless flag.
        for index in range((12 if is_444 else 8) if sps.take(1) else 0):
            if sps.take(1):
                _skip_scaling_list(sps, 16 if index < 6 else 64)
    if (bits := sps.golomb() + 4) > 16:
        raise ValueError("log2_max_frame_num")
    return bits


def _skip_scaling_list(sps: _Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        code = sps.golomb()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if not scale:
            return


def _has_recovery_point(sei: bytes) -> bool:
    """It marks the key frames of an open GOP, and the start of an intra refresh."""
    start = 0
    # Each message starts with its type and its size, both written as sums of bytes.
    while head := re.match(rb"(\xff*[^\xff])(\xff*[^\xff])", sei[start:]):
        if sum(head[1]) == _RECOVERY_POINT:
            return True
        start += head.end() + sum(head[2])
    return False
