from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.overrides import Overrides
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Frame
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.selection import select_all
from support import datasets
from support.scripted import ns


def samples(episode):
    return list(episode.samples(select_all(episode.streams(), Robot())))


@pytest.mark.parametrize("write", [datasets.write_lerobot_2, datasets.write_lerobot_3])
def test_each_frame_meets_its_own_row_and_never_the_action(tmp_path, write):
    entries = find_episodes([write(tmp_path, [7, 10, 5])]).entries
    assert [entry.id for entry in entries] == [0, 1, 2]
    for entry, length in zip(entries, [7, 10, 5], strict=True):
        read = samples(entry.episode)
        assert len(read) == 2 * length
        for index, (joints, frame) in enumerate(zip(read[::2], read[1::2], strict=True)):
            assert joints.stamp_ns == frame.stamp_ns == ns(index / 10)
            assert (joints.names, joints.positions) == (("slide", "turn"), [0.1 * index, entry.id])
            assert datasets.read_numbers(frame.load()) == (entry.id, index)


def test_missing_episodes_are_named_and_skipped(tmp_path):
    next(datasets.write_lerobot_2(tmp_path, [3, 3, 3]).rglob("episode_000001.mp4")).unlink()
    catalogue = find_episodes([tmp_path])
    assert [entry.id for entry in catalogue.entries] == [0, 2]
    assert catalogue.warnings == ["skipped episodes whose files are missing: 1"]


@pytest.mark.parametrize("pattern", ["*.mp4", "*.parquet", "info.json", "episodes.jsonl"])
def test_a_damaged_file_is_named(tmp_path, pattern):
    next(datasets.write_lerobot_2(tmp_path, [3]).rglob(pattern)).write_text(
        "version https://git-lfs"
    )
    with pytest.raises(StageGuardError, match="download it again"):
        samples(find_episodes([tmp_path]).entries[0].episode)


@pytest.mark.parametrize(
    ("name", "episodes", "joints"), [("cr5_banana", 30, 6), ("g1_bottle", 5, 26)]
)
def test_real_data_sets_load(data, name, episodes, joints):
    entries = find_episodes([data / name]).entries
    read = samples(entries[0].episode)
    assert (len(entries), len(read[0].names)) == (episodes, joints)
    assert len(read) == 2 * entries[0].episode.length
    assert read[1].load().shape == (480, 640, 3)


def numbers(episode):
    frames = (sample for sample in samples(episode) if isinstance(sample, Frame))
    return [(frame.stamp_ns, *datasets.read_numbers(frame.load())) for frame in frames]


def row_by_row(episode, length, fps=10):
    return [(ns(index / fps), episode, index) for index in range(length)]


def edit_episodes(root, edit):
    path = next((root / "meta" / "episodes").rglob("*.parquet"))
    rows = pq.read_table(path).to_pylist()
    for row in rows:
        for end in ("from", "to"):
            key = f"videos/{datasets.CAMERA}/{end}_timestamp"
            row[key] = edit(row[key])
    pq.write_table(pa.Table.from_pylist(rows), path)


@pytest.mark.parametrize("rate", [4, 25])
def test_a_video_at_another_rate_still_gives_each_row_its_frame(tmp_path, rate):
    video = next(datasets.write_lerobot_2(tmp_path, [12]).rglob("*.mp4"))
    datasets.write_video(video, datasets.numbered_frames(0, 12), rate)
    episode = find_episodes([tmp_path]).entries[0].episode
    assert numbers(episode) == row_by_row(0, 12)
    (warning,) = episode.warnings
    assert all(part in warning for part in (f"{rate} fps", "10 fps", "rate_hz"))

    settled = find_episodes([tmp_path], "", Overrides(rate_hz=rate)).entries[0].episode
    assert (numbers(settled), settled.warnings) == (row_by_row(0, 12, rate), [])
    assert samples(settled)[-2].stamp_ns == ns(11 / rate)


def test_a_rate_that_is_only_nearly_the_same_does_not_drift(tmp_path):
    video = next(datasets.write_lerobot_2(tmp_path, [30]).rglob("*.mp4"))
    datasets.write_video(video, datasets.numbered_frames(0, 30), Fraction(10000, 1001))
    episode = find_episodes([tmp_path]).entries[0].episode
    assert (numbers(episode), episode.warnings) == (row_by_row(0, 30), [])


@pytest.mark.parametrize("scale", [1, 10 / 25], ids=["offsets by fps", "offsets by the video"])
def test_episodes_that_share_a_video_at_another_rate_get_their_own_frames(tmp_path, scale):
    lengths = [7, 10, 5]
    video = next(datasets.write_lerobot_3(tmp_path, lengths).rglob("*.mp4"))
    frames = np.concatenate([datasets.numbered_frames(*each) for each in enumerate(lengths)])
    datasets.write_video(video, frames, 25)
    edit_episodes(tmp_path, lambda time_s: time_s * scale)
    for entry, length in zip(find_episodes([tmp_path]).entries, lengths, strict=True):
        assert numbers(entry.episode) == row_by_row(entry.id, length)


@pytest.mark.parametrize("write", [datasets.write_lerobot_2, datasets.write_lerobot_3])
def test_a_faster_camera_that_keeps_real_time_meets_the_rows_by_time(tmp_path, write):
    video = next(write(tmp_path, [8]).rglob("*.mp4"))
    datasets.write_video(video, datasets.numbered_frames(0, 8).repeat(2, 0), 20)
    episode = find_episodes([tmp_path]).entries[0].episode
    assert numbers(episode)[::2] == row_by_row(0, 8)
    (warning,) = episode.warnings
    assert all(part in warning for part in ("20 fps", "10 fps", "by time"))


def test_an_offset_past_the_end_of_the_video_is_named(tmp_path):
    edit_episodes(datasets.write_lerobot_3(tmp_path, [6]), lambda time_s: time_s + 90)
    with pytest.raises(StageGuardError, match=r"from_timestamp of 90 s .* is 0\.6 s long"):
        samples(find_episodes([tmp_path]).entries[0].episode)


def test_a_rotated_video_in_a_data_set_comes_upright(tmp_path):
    video = next(datasets.write_lerobot_2(tmp_path, [4]).rglob("*.mp4"))
    datasets.write_video(video, np.rot90(datasets.numbered_frames(0, 4), 1, (1, 2)))
    datasets.set_display_matrix(video, 0, 1, -1, 0)
    assert numbers(find_episodes([tmp_path]).entries[0].episode) == row_by_row(0, 4)


@pytest.mark.parametrize(
    ("write", "old", "new"),
    [
        (datasets.write_lerobot_2, "episode_chunk", "chunk_index"),
        (datasets.write_lerobot_2, "{episode_index", "{file_index"),
        (datasets.write_lerobot_3, "chunk_index", "episode_chunk"),
    ],
)
def test_templates_may_use_either_versions_words(tmp_path, write, old, new):
    def respell(info):
        info.update({key: info[key].replace(old, new) for key in ("data_path", "video_path")})

    datasets.edit_info(write(tmp_path, [3, 4]), respell)
    assert numbers(find_episodes([tmp_path]).entries[1].episode) == row_by_row(1, 4)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda info: info.update(data_path="data/{shard}.parquet"), "data_path.*'shard'"),
        (lambda info: info.pop("video_path"), "has no 'video_path'"),
        (lambda info: info.update(fps=0), "fps of 0"),
        (
            lambda info: info["features"].update({"observation.images.gone": {"dtype": "image"}}),
            "no column observation.images.gone",
        ),
    ],
)
def test_another_layout_is_not_called_damage(tmp_path, edit, cause):
    datasets.edit_info(datasets.write_lerobot_2(tmp_path / "set", [3]), edit)
    with pytest.raises(StageGuardError, match=cause) as error:
        samples(find_episodes([tmp_path]).entries[0].episode)
    assert "damaged" not in str(error.value)


@pytest.mark.parametrize(
    "flag",
    [
        {"info": {"is_depth_map": True}},
        {"info": {"video.is_depth_map": True}},
        {"info": None, "video_info": {"video.is_depth_map": True}},
    ],
)
def test_a_depth_map_is_no_camera_whatever_its_name(tmp_path, flag):
    def add(info):
        info["features"][datasets.CAMERA]["info"] = {"video.is_depth_map": False}
        info["features"]["observation.images.range"] = {
            "dtype": "video",
            "shape": [8, 8, 3],
            **flag,
        }

    datasets.edit_info(datasets.write_lerobot_2(tmp_path, [3]), add)
    streams = find_episodes([tmp_path]).entries[0].episode.streams()
    assert select_all(streams, Robot()).cameras == {"top": datasets.CAMERA}
    assert streams[-1].type == "depth map"


def with_stills(root, cell_for):
    """Two episodes in one table, whose cells are `cell_for(png, its path in the data set)`."""
    path = next(datasets.write_lerobot_3(root, [20, 4]).rglob("data/*/*.parquet"))
    datasets.edit_info(root, lambda info: info["features"][datasets.CAMERA].update(dtype="image"))
    cells = []
    for episode, length in enumerate([20, 4]):
        for index, pixels in enumerate(datasets.numbered_frames(episode, length)):
            name = f"images/{datasets.CAMERA}/episode-{episode:06d}/frame-{index:06d}.png"
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(png := datasets.encode(pixels, "PNG"))
            cells.append(cell_for(png, name))
    table = pq.read_table(path).append_column(datasets.CAMERA, pa.array(cells))
    pq.write_table(table, path, row_group_size=22)
    return find_episodes([root]).entries[1].episode


@pytest.mark.parametrize(
    "cell_for",
    [
        lambda png, name: {"bytes": png, "path": "elsewhere.png"},
        lambda png, name: png,
        lambda png, name: {"bytes": None, "path": name},
        lambda png, name: {"bytes": None, "path": f"/home/someone/set/{name}"},
        lambda png, name: name.rpartition("/")[2],
    ],
    ids=["bytes", "plain bytes", "path", "another machine's path", "bare name"],
)
def test_images_inside_parquet_are_read(tmp_path, cell_for):
    assert numbers(with_stills(tmp_path, cell_for)) == row_by_row(1, 4)


def test_an_image_outside_the_data_set_is_never_read(tmp_path):
    (tmp_path / "own.png").write_bytes(datasets.encode(datasets.numbered_frames(0, 1)[0], "PNG"))
    episode = with_stills(tmp_path / "set", lambda *_: {"bytes": None, "path": "../own.png"})
    with pytest.raises(StageGuardError, match=r"only the path of the image \.\./own\.png"):
        numbers(episode)
