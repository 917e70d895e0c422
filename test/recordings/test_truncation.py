import av
import numpy as np
import pytest

from stageguard_ros.recordings.bags.storage import was_cut_short
from stageguard_ros.recordings.truncation import ends_early
from stageguard_ros.recordings.video import pictures

FORMS = {
    "a.mkv": {},
    "streamed.mkv": {"live": "1"},
    "a.avi": {},
    "a.mov": {},
    "a.mp4": {"movflags": "faststart"},
    "fragments.mp4": {"movflags": "frag_keyframe+empty_moov"},
}


@pytest.mark.parametrize("name", FORMS)
def test_a_video_that_lost_its_end_is_told_from_a_whole_one(tmp_path, name):
    with av.open(str(path := tmp_path / name), "w", options=FORMS[name]) as container:
        stream = container.add_stream("mpeg4", rate=10)
        stream.width = stream.height = 32
        for pixels in np.random.default_rng(0).integers(0, 255, (30, 32, 32, 3), np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    whole, found = path.read_bytes(), []
    for content in (whole, whole + bytes(64), whole[: len(whole) // 2]):
        path.write_bytes(content)
        found.append(ends_early(path))
    assert found == [False, False, True]
    if name != "a.mov":  # Its index was at the end.
        assert [*pictures(path, (warnings := []).append)]
        assert was_cut_short(warnings)
