import json

import numpy as np
import pytest

from support import bags, datasets, example, rewrites


def topics(result):
    return {topic["name"]: topic for topic in result.json["topics"]}


def test_public_bags_give_their_true_counts(cli, data):
    for name, count in json.loads((data / "bags" / "message_counts.json").read_text()).items():
        result = cli("inspect", data / "bags" / name, "--json")
        assert (result.status, sum(t["count"] for t in result.json["topics"])) == (0, count), name


def test_rates_encodings_and_joint_names_are_shown(cli):
    found = topics(cli("inspect", example.BAG, "--json"))
    assert [found[name]["rate_hz"] for name in (example.FRONT, example.JOINTS)] == [10, 20]
    assert found[example.FRONT]["encodings"] == ["rgb8; jpeg compressed bgr8 160x160"]
    assert found[example.JOINTS]["joint_names"][-1] == "panda_finger_joint1"
    assert not any(topic["gaps"] or topic["problems"] for topic in found.values())


def test_gaps_and_clock_trouble_are_shown(cli, tmp_path):
    second = bags.example_messages(1)
    messages = second + rewrites.later(second, 5, with_stamps=False)
    messages = rewrites.stamps([example.WRIST], lambda _: 0)(messages)
    messages = rewrites.stamps([example.JOINTS], lambda time_ns: time_ns + 7 * 10**9)(messages)
    bags.write_mcap(tmp_path / "run.mcap", messages)
    text = cli("inspect", "run.mcap").out
    for expected in ("gaps: 1.0 to 5.0 s", "jump back (1)", "zero stamps (22)", "clock is +7.0 s"):
        assert expected in text


def test_it_says_whether_a_bundle_can_run(cli, tmp_path):
    fit = cli("inspect", example.BAG, "--model", "libero_stove")
    assert (fit.status, f"can run, on front from {example.FRONT}" in fit.out) == (0, True)
    bags.write_mcap(
        tmp_path / "run.mcap", rewrites.EXPLAINED["degrees"][0](bags.example_messages(2))
    )
    unfit = cli("inspect", "run.mcap", "--model", "libero_stove", "--json")
    assert unfit.status == 1
    assert "name, unit and sign" in unfit.json["episodes"][0]["model"]["problem"]


def test_a_data_sets_episodes_add_up(cli, tmp_path):
    camera = topics(cli("inspect", datasets.write_lerobot_3(tmp_path, [3, 4]), "--json"))[
        datasets.CAMERA
    ]
    assert (camera["count"], camera["rate_hz"], camera["encodings"]) == (7, 10, ["video 64x64"])


def test_it_shows_where_grouping_rate_and_orientation_came_from(cli, tmp_path):
    for name in ("take1_front", "take1_wrist", "take2_front", "take2_wrist"):
        path = datasets.write_video(tmp_path / f"day/{name}.mp4", datasets.numbered_frames(0, 3))
    datasets.set_display_matrix(path, -1, 0, 0, -1)
    text = cli("inspect", "day").out
    for expected in (
        "Grouping: a camera for each video of a run, from the files' names and equal lengths\n",
        "rate: 10.0 Hz, from the video's timestamps\n",
        "orientation: rotate_180, from the video's display matrix (in take2)\n",
    ):
        assert expected in text

    (tmp_path / "robot.yaml").write_text(
        "recordings: {grouping: files, rate_hz: 25, orientation: flip_vertical}"
    )
    episodes = cli("inspect", "day", "--robot", "robot.yaml", "--json").json["episodes"]
    assert [e["grouping"] for e in episodes] == ["one run for each video, from the robot file"] * 4
    told = [episodes[3]["topics"][0][key] for key in ("rate_hz", "orientation")]
    origins = {episodes[3]["topics"][0][key] for key in ("rate_from", "orientation_from")}
    assert (told, origins) == ([25, "flip_vertical"], {"the robot file"})


def test_a_bags_cameras_are_read_as_published_whatever_the_robot_file_says(cli, tmp_path):
    bags.write_mcap(tmp_path / "run.mcap", bags.example_messages(0.3))
    (tmp_path / "robot.yaml").write_text("recordings: {orientation: rotate_180}")
    result = cli("inspect", "run.mcap", "--robot", "robot.yaml", "--json")
    front = topics(result)[example.FRONT]
    assert (front["orientation"], "arrival" in front["rate_from"]) == ("as_stored", True)
    assert "bags are read as the node hears them" in result.err


def test_joint_ranges_span_all_episodes(cli, tmp_path):
    datasets.write_lerobot_3(tmp_path / "set", [6, 3])
    ranges = topics(cli("inspect", "set", "--json"))["observation.state"]["joint_ranges"]
    assert ranges == {"slide": pytest.approx([0, 0.5]), "turn": [0, 1]}
    assert "joints: slide (0 to 0.5), turn (0 to 1)" in cli("inspect", "set").out


def test_a_guess_is_printed_once_for_all_episodes(cli, tmp_path):
    for number in range(2):
        datasets.write_aloha(
            tmp_path / f"episode_{number}.hdf5", np.zeros((2, 16, 16, 3), np.uint8)
        )
    assert cli("inspect", ".").out.count("Warning: the file states no rate, so 50 Hz") == 1
