import json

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
