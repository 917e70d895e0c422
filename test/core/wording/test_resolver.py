import json
from dataclasses import replace

import pytest

from benchmarks.wordings import WORDINGS
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.wording.resolver import Resolver
from stageguard_ros.runtime.bundle import Bundle

SHIPPED = Bundle.find()


def plan(*instructions, name="plan"):
    return Task(name, name, tuple(Stage(f"s{i}", text) for i, text in enumerate(instructions)))


def read(task, learned=SHIPPED.manifest.tasks):
    return [stage.read_as for stage in Resolver(learned).read(task).leaves]


def read_in_place(case):
    """What the case is read as in its shipped task, and the wording that it replaces."""
    task = SHIPPED.task(case["task"])
    stage = task.leaves[index := task.index(case["stage"])]
    reworded = task.with_leaves([replace(stage, instruction=case["text"])])
    return read(reworded)[index], stage.instruction


def test_most_rewordings_and_no_contradiction_of_the_benchmark_match():
    cases = json.loads(WORDINGS.read_bytes())
    rewordings = [*map(read_in_place, cases["rewordings"])]
    assert all(found in ("", own) for found, own in rewordings)
    assert sum(found == own for found, own in rewordings) >= 0.9 * len(rewordings)
    assert all(found != own for found, own in map(read_in_place, cases["contradictions"]))


# A learned instruction, other words for it, and words for something else.
CASES = {
    "turn on the stove": (
        "1. Stove on!|get the burner going|twist the knob to light the hob|the stove's on",
        "turn off the stove|the stove isn't on|turn on the oven|put on the stove|turn on the "
        "back burner|turn the stove on, then off|turn on the stove \u274c|turn the knob",
    ),
    "pick up the flash drive": (
        "grab the USB stick|\uff2c\uff29\uff26\uff34 the drive|take hold of the drive",
        "put down the flash drive|pick up the hard drive|pick up the flash drives|reach for the "
        "drive|take the drive off the book|almost lift the drive|lift the drive's cap|hold "
        "the drive on the table|leave the drive up on the table",
    ),
    "put the can in the bin": (
        "can into the bin|the bin should contain the can|carry the tin to the bin and let go",
        "put the bin in the can|put the can on the bin|hold the can above the bin|take the can "
        "out of the bin|put the can down|put the can and the box in the bin|put the can in the box",
    ),
    "put the tomato sauce in the basket": (
        "add the jar of sauce to the basket|load the wicker basket with the sauce can",
        "pour the sauce into the basket|put the tomato in the basket|soy sauce in the basket",
    ),
    "stack the red block on the blue block": (
        "put the red cube on top of the blue one",
        "stack the blue block on the red block|put the block on the block",
    ),
    "put the pudding to the right of the plate": (
        "set the pudding beside the plate, on the right|the pudding goes right of the plate",
        "put the pudding right on the plate|put the pudding on the right plate|put the pudding "
        "right next to the plate|put the pudding to the left of the plate",
    ),
    "close the microwave door": ("shut the microwave", "get close to the microwave door"),
    "insert the peg into hole 2": (
        "the peg is in hole two",
        "put the peg in hole 3|put the peg in hole -2",
    ),
    "wipe the table with the sponge": (
        "use the sponge to clean the tabletop",
        "wipe the table with the towel|wipe the sponge",
    ),
    "push the box to the left": ("slide the box to the left", "push the box|push the left box"),
    "lift the mug by the handle": ("grab the mug's handle", "lift the mug by the rim"),
    "open the drawer halfway": ("Please open the drawer halfway.", "open the drawer"),
    "polish the mirror": ("polish mirror, carefully", "do not polish the mirror"),
    "öffne die Schublade": ("Öffne  die Schublade!", "schließe die Schublade"),
}


@pytest.mark.parametrize("learned", CASES)
def test_other_words_match_and_other_goals_do_not(learned):
    for texts, expected in zip(CASES[learned], (learned, ""), strict=True):
        found = {text: read(plan(text), [plan(learned)])[0] for text in texts.split("|")}
        assert found == dict.fromkeys(found, expected)


def test_a_dropped_modifier_is_supplied_only_by_the_plans_context():
    assert read(plan("grab the mug")) == [""]
    assert read(plan("grab the mug", name="libero_two_mugs")) == [""]
    assert read(plan("grab the mug", name="libero_mug_pudding")) == ["pick up the white mug"]
    assert read(plan("grab the mug", "lift the pudding"))[0] == "pick up the white mug"
    assert read(plan("grab the moka pot", name="libero_two_pots")) == [""]


def test_a_place_is_about_the_thing_that_was_just_picked():
    place = "put the mug on the left plate"
    assert read(plan("lift the white mug", place))[1] == "put the white mug on the left plate"
    assert read(plan("lift the yellow mug", place))[1] == ""
    assert read(plan("lift the red mug", place))[1] == ""
    assert read(plan("bowl into the drawer", "close it"))[1] == "close the bottom drawer"


def test_synonyms_that_a_student_learned_apart_stay_apart():
    learned = [plan("pick up the cup", "pick up the mug", "put the mug on the tray")]
    assert read(plan("grab the cup", "set the cup on the tray"), learned) == ["pick up the cup", ""]


def test_a_plan_may_draw_on_several_learned_tasks():
    mixed = plan("light the stove", "grab the pot", "shut the lowest drawer")
    assert read(mixed) == ["turn on the stove", "pick up the moka pot", "close the bottom drawer"]
    assert read(replace(mixed, name="libero_stove"))[2] == ""


def test_means_outranks_the_instruction_and_must_name_a_learned_wording():
    stages = (
        Stage("a", "pick up the moka pot", means="Pick up the left moka pot."),
        Stage("b", "turn on the stove", means="light the stove"),
    )
    declared, mistaken = Resolver(SHIPPED.manifest.tasks).read(Task("t", "t", stages)).leaves
    assert declared.read_as == "pick up the left moka pot"
    assert not mistaken.read_as
    assert "means 'light the stove', which the student never learned" in mistaken.unreadable
    assert "nearest learned wording is 'turn on the stove'" in mistaken.unreadable


def test_a_stage_that_was_trained_with_means_is_asked_in_its_own_words():
    task = Task("t", "t", (Stage("a", "Herd an", means="turn on the stove"),))
    assert read(task, [task]) == ["Herd an"]


def test_means_is_stored_and_a_students_reading_is_not():
    leaves = [{"name": "a", "instruction": "Herd an", "means": "turn on the stove"}]
    leaves.append({"name": "b", "instruction": "juggle"})
    task = Task.from_dict({"name": "t", "stages": [{"name": "group", "stages": leaves}]})
    stored = Resolver(SHIPPED.manifest.tasks).read(task).to_dict()
    assert stored["stages"][0]["stages"] == leaves
    assert stored["version"] == 1
