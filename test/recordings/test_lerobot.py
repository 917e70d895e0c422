import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import Robot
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
