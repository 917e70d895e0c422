import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings.catalogue import find_episodes
from support import bags


def write(root, *names):
    for minute, name in enumerate(names, start=1):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        bags.write_mcap(root / name, [("/j", minute * 60 * 10**9, bags.joint_state(1, a=0))])
    return root


def ids(root, choice=""):
    return [entry.id for entry in find_episodes([root], choice).entries]


def test_numbered_files_recorded_apart_are_separate_runs(tmp_path):
    assert ids(write(tmp_path, "run_0.mcap", "run_1.mcap")) == ["run_0", "run_1"]


def test_bags_of_one_name_are_told_apart_by_their_folders(tmp_path):
    assert ids(write(tmp_path, "mon/run.mcap", "tue/run.mcap")) == ["mon/run.mcap", "tue/run.mcap"]


def test_episodes_are_chosen_by_number_range_or_name(tmp_path):
    write(tmp_path, "demo_01.mcap", "demo_02.mcap", "demo_10.mcap", "extra.mcap")
    assert ids(tmp_path, "1-2") == ["demo_01", "demo_02"]
    assert ids(tmp_path, "ex*, 10") == ["demo_10", "extra"]
    assert find_episodes([tmp_path], "2").entries[0].look_up({"2": "labels"}) == "labels"


@pytest.mark.parametrize("choice", ["1-3", "2-1", "7", "one", "1,"])
def test_a_choice_of_absent_episodes_is_refused(tmp_path, choice):
    with pytest.raises(StageGuardError, match="run from demo_1 to demo_2"):
        ids(write(tmp_path, "demo_1.mcap", "demo_2.mcap"), choice)


def test_a_path_with_no_recording_is_refused(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    with pytest.raises(StageGuardError, match="holds no recording"):
        ids(tmp_path)
    with pytest.raises(StageGuardError, match="does not exist"):
        ids(tmp_path / "nowhere")
