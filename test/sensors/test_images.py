import struct
import sys
import zlib
from types import SimpleNamespace

import numpy as np
import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.sensors.intake import decode
from stageguard_ros.sensors.preprocess import shrink
from support import bags, example
from support.encodings import COLOUR, MONO, raw, still

COLOURS = np.array([[[200, 30, 40], [20, 180, 60]], [[30, 50, 220], [240, 240, 10]]], np.uint8)
RGB = COLOURS.repeat(16, axis=0).repeat(24, axis=1)


def png_header(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    small = still(RGB, "PNG")
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def assert_shows(pixels, expected, within=2):
    """Compares the middle of each quarter, whatever the resolution."""
    height, width = pixels.shape[:2]
    assert (pixels.dtype, width / height) == (np.uint8, 1.5)
    middles = pixels[height // 4 :: height // 2, width // 4 :: width // 2]
    assert np.abs(middles.astype(int) - expected).max() <= within


@pytest.mark.parametrize("encoding", [*COLOUR, *MONO])
@pytest.mark.parametrize(
    "layout", [{}, {"padding": 6}, {"extra": 100}, {"step": 0}, {"big_endian": True}]
)
def test_raw_images_decode_in_every_layout(encoding, layout):
    expected = COLOURS if encoding in COLOUR else COLOURS[..., [1, 1, 1]]
    assert_shows(decode(raw(RGB, encoding, **layout)), expected)


@pytest.mark.parametrize("encoding", [*COLOUR, *MONO, "jpeg"])
def test_shrinking_before_the_colours_are_converted_gives_the_same_picture(encoding):
    photograph = next(m for topic, _, m in bags.example_messages(1) if topic == example.FRONT)
    large = shrink(decode(photograph), 640)
    message = (
        bags.compressed("jpeg", still(large, "JPEG"))
        if encoding == "jpeg"
        else raw(large, encoding)
    )
    quick, plain = decode(message, 128), shrink(decode(message), 128)
    assert np.abs(quick.astype(int) - plain).mean() < 1


@pytest.mark.parametrize(
    ("label", "stored", "codec"),
    [
        ("jpeg", RGB, "JPEG"),
        ("png", RGB, "PNG"),
        ("", RGB, "PNG"),
        ("rgb8; jpeg compressed bgr8", RGB, "JPEG"),
        ("rgb8; jpeg compressed rgb8", RGB[..., ::-1], "JPEG"),
        ("bgra8; png compressed bgra8", COLOUR["rgba8"](RGB), "PNG"),
        ("bayer_grbg8; png compressed ", COLOUR["bayer_grbg8"](RGB), "PNG"),
    ],
    ids=range(7),
)
def test_compressed_images_decode(label, stored, codec):
    assert_shows(decode(bags.compressed(label, still(stored, codec))), COLOURS, within=4)


@pytest.mark.parametrize(
    ("label", "encoding", "codec"),
    [("yuv422_yuy2; jpeg compressed mono8", "mono8", "JPEG"), ("mono16; png", "mono16", "PNG")],
)
def test_grey_compressed_images_decode(label, encoding, codec):
    message = bags.compressed(label, still(MONO[encoding](RGB), codec))
    assert_shows(decode(message), COLOURS[..., [1, 1, 1]])


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (bags.image("16UC1", 2, 2, 4, bytes(8)), "depth image"),
        (bags.compressed("16UC1; compressedDepth png", b"x"), "depth image"),
        (bags.image("rgb8", 2, 2, 6, bytes(11)), "11 bytes with a step of 6"),
        (bags.image("rgb8", 2, 2, 0, bytes(16)), "16 bytes with a step of 0"),
        (bags.image("rgb8", 0, 0, 0, b""), "0x0"),
        (bags.image("rgb8", 100_000, 100_000, 0, b""), "limit is 64 megapixels"),
        (bags.image("yuyv", 3, 2, 6, bytes(12)), "cannot be 3x2"),
        (bags.compressed("zstd", bytes(40)), "'zstd'. is no still image"),
        (bags.compressed("png", png_header(9000, 11_000)), "9000x11000, and the limit is 64"),
        (bags.compressed("png", png_header(40_000, 30_000)), "40000x30000, and the limit is 64"),
        (bags.compressed("jpeg", still(RGB, "JPEG")[:400]), "damaged"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_unusable_images_name_the_cause(message, cause):
    with pytest.raises(StageGuardError, match=cause):
        decode(message)


def test_other_encodings_go_to_cv_bridge_where_it_imports(monkeypatch):
    message = bags.image("nv24", 48, 32, 48, bytes(48 * 32 * 3))
    monkeypatch.setitem(sys.modules, "cv_bridge", None)
    with pytest.raises(StageGuardError, match="'nv24' needs cv_bridge"):
        decode(message)
    bridge = SimpleNamespace(imgmsg_to_cv2=lambda given, to: {"rgb8": RGB}[to][: given.height])
    monkeypatch.setitem(sys.modules, "cv_bridge", SimpleNamespace(CvBridge=lambda: bridge))
    assert_shows(decode(message), COLOURS)
