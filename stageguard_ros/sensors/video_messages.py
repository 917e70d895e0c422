"""Recognises the messages that carry video packets."""

import re
from typing import Any

COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
VIDEO_TYPES = (COMPRESSED_VIDEO, FFMPEG_PACKET)

# A label may name a codec, an encoder such as libx264 or hevc_nvenc, or `codec;pixel formats`.
_CODECS = {
    "h264": re.compile(r"[hx]\.?264|\bavc1?\b"),
    "hevc": re.compile(r"[hx]\.?265|hevc"),
    "vp9": re.compile(r"vp9"),
    "av1": re.compile(r"av1"),
}
_STILLS = (b"\xff\xd8\xff", b"\x89PNG")
_LABEL_CHARACTERS = 80


def is_raw(message: Any) -> bool:
    return hasattr(message, "step")


def label_of(message: Any) -> str:
    """What a camera's message says that it holds, cut to a length that suits an error."""
    label = message.format if hasattr(message, "format") else message.encoding
    return str(label[:_LABEL_CHARACTERS])


def video_codec(message: Any) -> str:
    """FFmpeg's name for the codec, or nothing for a still image."""
    if is_raw(message) or bytes(message.data[:4]).startswith(_STILLS):
        return ""
    label = label_of(message).lower()
    return next((codec for codec, pattern in _CODECS.items() if pattern.search(label)), "")
