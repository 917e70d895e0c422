import re
import sys
from functools import cache

import numpy as np
import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.sensors import video_decoder
from stageguard_ros.sensors.intake import video_packet
from stageguard_ros.sensors.video_decoder import Packet, VideoDecoder
from support import bags, packets
from support.encodings import still

PICTURES = packets.panning()
START_NS, STEP_NS = 10**10, 10**8
NAL_CODECS = ("h264", "hevc")


@cache
def stream(codec, **settings):
    return packets.encode(PICTURES, codec, **settings)


def watch(codec, sent, originals=PICTURES):
    """The numbers of the pictures that came out, each checked against its original, and why not."""
    decoder, pictures = VideoDecoder(), []
    for number, data in sent:
        pictures += decoder.feed(Packet(codec, data, START_NS + number * STEP_NS, 1))
    seen, problems = [], []
    for picture in pictures + decoder.finish():
        if picture.problem:
            problems.append(picture.problem)
            with pytest.raises(StageGuardError):
                picture.load()
        else:
            seen.append((picture.stamp_ns - START_NS) // STEP_NS)
            assert np.abs(picture.load().astype(int) - originals[seen[-1]]).mean() < 5, seen
    return seen, problems


def split_off_parameter_sets(codec, data):
    units = [b"\0\0\1" + unit for unit in data.split(b"\0\0\1")[1:]]
    kinds = (7, 8) if codec == "h264" else (32, 33, 34)
    sets = [u for u in units if (u[3] & 31 if codec == "h264" else u[3] >> 1) in kinds]
    return sets, b"".join(unit for unit in units if unit not in sets)


@pytest.mark.parametrize("codec", [*NAL_CODECS, "vp9", "av1"])
def test_a_stream_joined_between_key_frames_starts_at_the_next(codec):
    assert watch(codec, stream(codec)) == ([*range(40)], [])
    seen, problems = watch(codec, stream(codec)[3:])
    assert seen == [*range(10, 40)]
    assert problems == ["the video was joined between key frames; waiting for the next one"] * 7


@pytest.mark.parametrize("codec", NAL_CODECS)
@pytest.mark.parametrize("stamps", ["of their pictures", "in the order sent"])
def test_b_frames_keep_their_stamps(codec, stamps):
    sent = stream(codec, b_frames=3)
    assert [number for number, _ in sent] != [*range(40)]
    if stamps == "in the order sent":
        sent = [*enumerate(data for _, data in sent)]
    assert watch(codec, sent) == ([*range(40)], [])


@pytest.mark.parametrize("codec", [*NAL_CODECS, "vp9"])
@pytest.mark.parametrize(("lost", "next_key"), [([14], 20), ([10], 20), (range(14, 24), 30)])
def test_nothing_comes_out_between_a_loss_and_the_next_key_frame(codec, lost, next_key):
    seen, problems = watch(codec, [each for each in stream(codec) if each[0] not in lost])
    assert seen == [*range(lost[0]), *range(next_key, 40)]
    assert len(problems) == 40 - len(seen) - len(lost)
    assert all("lost" in problem for problem in problems)


@pytest.mark.parametrize(
    ("codec", "settings"),
    [
        ("h264", {"gop": 17}),  # The count of pictures wraps just as the key frame comes.
        ("h264", {"b_frames": 3, "more": ":open-gop=1:cqm=jvt"}),
        ("h264", {"more": ":intra-refresh=1:ref=1"}),
        ("hevc", {"b_frames": 3}),
    ],
)
def test_no_lost_packet_and_no_late_start_gives_a_smeared_picture(codec, settings):
    sent = stream(codec, **settings)
    for place in range(5, 19):
        assert 39 in watch(codec, sent[:place] + sent[place + 1 :])[0]
        assert 39 in watch(codec, sent[place:])[0]


@pytest.mark.parametrize("codec", NAL_CODECS)
def test_a_camera_that_pauses_before_its_encoder_loses_nothing(codec):
    sent = [(number + 3 * (number > 14), data) for number, data in stream(codec)]
    originals = [*PICTURES[:15], None, None, None, *PICTURES[15:]]
    assert watch(codec, sent, originals) == ([number for number, _ in sent], [])


def test_a_packet_cut_short_is_a_problem_until_the_next_key_frame():
    sent = [(n, data[: len(data) // 2] if n == 13 else data) for n, data in stream("h264")]
    seen, problems = watch("h264", sent)
    assert seen == [*range(13), *range(20, 40)]
    assert "damaged" in problems[0]


def test_damage_is_noticed_in_an_open_gop_that_was_joined_late():
    whole = stream("h264", b_frames=3, more=":open-gop=1:cqm=jvt")
    for cut in range(11, 28):
        sent = [(n, data[: len(data) // 2] if n == cut else data) for n, data in whole[3:]]
        assert cut not in watch("h264", sent)[0]


@pytest.mark.parametrize("codec", NAL_CODECS)
def test_parameter_sets_that_come_once_and_apart_outlast_a_loss(codec):
    sets, _ = split_off_parameter_sets(codec, stream(codec)[0][1])
    bare = [(number, split_off_parameter_sets(codec, data)[1]) for number, data in stream(codec)]
    seen, _ = watch(codec, [(0, unit) for unit in sets] + bare[:14] + bare[15:])
    assert seen == [*range(14), *range(20, 40)]
    seen, problems = watch(codec, bare)
    assert not seen
    assert "parameter sets" in problems[-1]


def test_a_change_of_resolution_or_codec_and_a_repeated_packet_lose_nothing():
    larger = packets.panning(10, 96)
    sent = stream("h264")[:10] + [(n + 10, data) for n, data in packets.encode(larger)]
    assert watch("h264", sent[:5] + sent[4:], PICTURES[:10] + larger) == ([*range(20)], [])
    decoder = VideoDecoder()
    for codec in NAL_CODECS:
        pictures = decoder.feed(Packet(codec, stream(codec)[0][1], START_NS, 1))
        assert [picture.resolution for picture in pictures] == ["64x64"]


def test_a_looping_bag_is_followed():
    sent = stream("h264", b_frames=3)
    assert watch("h264", sent + sent) == ([*range(40)] * 2, [])


@pytest.mark.parametrize("codec", NAL_CODECS)
def test_an_oversized_video_is_refused_with_its_size(codec, monkeypatch):
    monkeypatch.setattr(video_decoder, "MAX_VIDEO_PIXELS", 32 * 32)
    seen, problems = watch(codec, stream(codec))
    assert not seen
    assert all("the video is 64x64, and the limit is" in problem for problem in problems)


def test_packets_with_lengths_for_start_codes_and_a_missing_pyav_are_named(monkeypatch):
    key = stream("h264")[0][1]
    assert "publish Annex B" in watch("h264", [(0, re.sub(b"\0\0\0\1", b"\0\0\0\x17", key))])[1][0]
    monkeypatch.setitem(sys.modules, "av", None)
    assert "pip install av" in watch("h264", [(0, key)])[1][0]


@pytest.mark.parametrize(
    ("wrap", "label", "codec"),
    [
        (packets.in_image, "H264", "h264"),
        (packets.in_image, "h265", "hevc"),
        (packets.in_image, "bgr8; hevc compressed", "hevc"),
        (packets.in_foxglove, "av1", "av1"),
        (packets.in_ffmpeg, "libx265", "hevc"),
        (packets.in_ffmpeg, "h264_nvenc", "h264"),
        (packets.in_ffmpeg, "hevc;yuv420p;bgr8;bayer_rggb8", "hevc"),
    ],
)
def test_a_label_may_name_a_codec_or_an_encoder(wrap, label, codec):
    assert video_packet(wrap(b"\0\0\1", 7, label), 9) == Packet(codec, b"\0\0\1", 7, 9)


def test_a_jpeg_is_a_still_whatever_its_label():
    assert video_packet(bags.compressed("h264", still(PICTURES[0], "JPEG")), 1) is None
