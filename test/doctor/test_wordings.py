from pathlib import Path

from stageguard_ros.cli.status import CHECK_FAILED
from stageguard_ros.doctor.findings import Level
from stageguard_ros.doctor.wordings import check_wordings
from stageguard_ros.runtime.bundle import Bundle

PLAN = """
name: coffee
stages:
  - {name: light, instruction: Herd an, means: turn on the stove}
  - {name: pick, instruction: grab the coffee pot}
  - {name: place, instruction: put the moka pot on the stove}
  - {name: cool, instruction: turn off the stove}
"""


def test_reworded_stages_are_listed_and_an_unreadable_one_fails(cli):
    Path("task.yaml").write_text(PLAN)
    outcome = cli("doctor", "--task", "task.yaml", "--seconds", 0, "--backend", "cpu", "--json")
    light, pick, cool = (each for each in outcome.json["findings"] if each["check"] == "wording")
    assert outcome.status == CHECK_FAILED
    assert [each["level"] for each in (light, pick, cool)] == ["ok", "ok", "fail"]
    assert "read as 'turn on the stove'" in light["text"]
    assert "read as 'pick up the moka pot'" in pick["text"]
    assert "nearest learned wording is 'turn on the stove'" in cool["text"]


def test_a_learned_task_passes_and_a_missing_file_fails():
    for choice, level in (("libero_drawer", Level.OK), ("missing.yaml", Level.FAIL)):
        assert [each.level for each in check_wordings(Bundle.find(), choice)] == [level]
