"""Whatever a camera's message holds, it is read or refused briefly, in bounded time and memory."""

import random
from dataclasses import replace

import numpy as np
import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.sensors.intake import decode, resolution, video_packet
from stageguard_ros.sensors.video_decoder import VideoDecoder
from support import bags, packets
from support.caps import capped
from support.encodings import COLOUR, MONO, raw, still

RGB = packets.panning()[0]
EDGES = (0, 1, 2, 3, 63, 64, 65, 8192, 65_536, 2**31 - 1, 2**32 - 1)
LABELS = ("", "png", "bayer_rggb8; png", "rgb8; jpeg compressed rgb8", "16UC1", "\0é" * 9999)


def mutated(data, rng):
    """Most changes fall in the headers, where the sizes are."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(min(len(data), rng.choice([32, 200, 10**6])) + 1)
        edge = rng.choice(EDGES).to_bytes(4, rng.choice(["big", "little"]))
        new = rng.choice([rng.randbytes(1), rng.randbytes(1), edge, b""])
        data[at : at + rng.choice([len(new), len(new), len(new), 0, 10**6])] = new
    return bytes(data)


def is_read(load, side=0):
    try:
        pixels = load()
    except StageGuardError as error:
        refusal = error
    else:
        assert (pixels.dtype, pixels.ndim, pixels.shape[2]) == (np.uint8, 3, 3)
        assert pixels.shape[:2] == (side, side) if side else pixels.size
        return True
    assert len(str(refusal)) < 400
    assert not isinstance(refusal.__cause__, MemoryError)
    return False


def is_decoded(message, side):
    resolution(message)
    return is_read(lambda: decode(message, side), side)


def test_raw_images():
    rng, read = random.Random(1), []
    messages = [raw(RGB, encoding) for encoding in (*COLOUR, *MONO)]
    with capped():
        for _ in range(2000):
            message = rng.choice(messages)
            changes = {
                **{name: rng.choice(EDGES) for name in ("width", "height", "step", "is_bigendian")},
                "encoding": rng.choice([rng.choice(messages).encoding, rng.choice(LABELS)]),
                "data": message.data[: rng.choice(EDGES)],
            }
            chosen = dict(rng.sample([*changes.items()], rng.randint(1, 3)))
            read.append(is_decoded(replace(message, **chosen), rng.choice([0, 32])))
    assert 0.05 < np.mean(read) < 0.95


@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow's remarks on TIFF tags.
@pytest.mark.parametrize("codec", ["JPEG", "PNG", "TIFF", "WEBP", "BMP"])
def test_compressed_images(codec):
    rng, read = random.Random(codec), []
    files = [still(RGB, codec), still(RGB[..., 0], codec)]
    with capped():
        for _ in range(300):
            message = bags.compressed(rng.choice(LABELS), mutated(rng.choice(files), rng))
            read.append(is_decoded(message, rng.choice([0, 32])))
    assert 0 < np.mean(read) < 1


@pytest.mark.parametrize("codec", ["h264", "hevc", "vp9", "av1"])
def test_video_packets_and_the_stream_is_whole_again_afterwards(codec):
    rng, decoder, read = random.Random(codec), VideoDecoder(), []
    sent = [data for _, data in packets.encode(packets.panning()[:8], codec, 4, b_frames=2)]

    def feed(data, stamp_ns):
        return decoder.feed(video_packet(packets.in_image(data, stamp_ns, codec), 1))

    with capped():
        for number in range(400):
            data = sent[number % len(sent)]
            stamp_ns = rng.choice([number * 10**8] * 9 + [rng.choice(EDGES)])
            pictures = feed(mutated(data, rng) if rng.random() < 0.3 else data, stamp_ns)
            read += [is_read(picture.load) for picture in pictures]
        pictures = [it for n, data in enumerate(sent * 3) for it in feed(data, (900 + n) * 10**8)]
    assert 0 < np.mean(read) < 1
    assert [picture.problem for picture in pictures[-8:]] == [""] * 8
