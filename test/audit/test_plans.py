"""The example recording under plans that are not a straight line."""

import json

from stageguard_ros.files.yaml_files import load_task
from support import example


def test_a_run_that_takes_another_order_and_leaves_a_stage_out_succeeds(cli, page, tmp_path):
    stove, pick, place = load_task(example.TASK).to_dict()["stages"]
    del stove["holds_until"]
    members = [{"name": "pot", "stages": [pick, place]}, stove]
    drawer = {"name": "drawer", "instruction": "close the bottom drawer", "optional": True}
    stages = [{"name": "cook", "order": "any", "stages": members}, drawer | {"repeat": 2}]
    (tmp_path / "task.yaml").write_text(json.dumps({"name": "t", "stages": stages}))
    options = "--task", "task.yaml", "--labels", example.LABELS, "--no-explain", "--out", "out"
    audit = cli("audit", example.BAG, *options, "--json").json
    (episode,) = audit["episodes"]
    example.assert_true_transitions(example.events_of(episode))
    (run,) = episode["runs"]
    assert (run["outcome"], episode["wrong_advances"]) == ("success", 0)
    assert episode["matches"]["advance"] == {"hits": 4, "predicted": 4, "true": 4}
    assert [each["completed"] for each in audit["summary"]["stages"]] == [1, 1, 1, 0, 0]

    spans = ["turn_on_stove", *["pick_pot", "place_pot"] * 2]
    assert [span["stage"] for span in run["stage_spans"]] == spans
    page.goto((tmp_path / "out" / "report.html").as_uri())
    titles = page.locator("svg.stage title").all_text_contents()
    assert [title.partition(":")[0] for title in titles] == spans * 2
