import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.task import Task


def stage(name, **more):
    return {"name": name, "instruction": f"do {name}", **more}


def task(*stages):
    return Task.from_dict({"name": "t", "stages": list(stages)})


def test_a_stage_holds_until_the_next_completes_by_default():
    plan = task(stage("a"), stage("b"), stage("c"))
    assert [Cursor(plan).at(position).holding for position in range(4)] == [(), (0,), (1,), ()]


def test_holds_until_a_later_stage_itself_or_the_end():
    plan = task(
        stage("a", holds_until="c"), stage("b", holds_until="b"), stage("c", holds_until="end")
    )
    assert [Cursor(plan).at(position).holding for position in range(4)] == [(), (0,), (0,), (2,)]


def test_only_leaves_are_watched_and_a_group_stands_for_its_last_leaf():
    plan = task(stage("a", holds_until="g"), {"name": "g", "stages": [stage("b"), stage("c")]})
    assert [leaf.name for leaf in plan.leaves] == ["a", "b", "c"]
    assert Cursor(plan).at(2).holding == (0, 1)
    assert Task.from_dict(plan.to_dict()) == plan


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ([], "must be a list with an entry"),
        ([stage("a"), stage("a")], "two stages are named 'a'"),
        ([stage("end")], "reserved"),
        ([stage("a"), stage("b", holds_until="a")], "comes before"),
        ([stage("a", holds_until="z")], "'z', which is no stage"),
        ([stage("a", timeout=3)], "did you mean 'timeout_s'"),
        ([stage("a", timeout_s=-1)], "above 0"),
        ([stage("a", timeout_s="nan")], "plain number"),
        ([stage("a", conditions={"hand": "ajar"})], "must be open, closed, or bounds"),
        ([stage("a", conditions={"j": {"above": 2, "below": 1}})], "can never hold"),
        ([stage("a", conditions={"j": {"over": 2}})], "unknown key 'over'"),
        ([stage("a", ends_with="wave")], "use grasp, release, pause"),
        ([{"name": "a"}], "has no 'instruction'"),
        (["a"], "must be a mapping"),
        ([stage("a", order="any")], "unknown key 'order'"),
        ([{"name": "g", "order": "random", "stages": [stage("a")]}], "use any or listed"),
        ([stage("a", repeat="0")], "whole number from 1 up"),
        ([stage("a", repeat="1.5")], "whole number from 1 up"),
        ([stage("a", repeat="1e30")], "with its repeats, the task has more than 256"),
        ([stage("a", repeat=2), stage("a#2")], "two stages are named 'a#2'"),
        ([stage("a", optional="maybe"), stage("b")], "must be true or false"),
        ([stage("a", optional="True")], "done before it begins"),
        ([stage(f"s{n}") for n in range(257)], "more than 256 stages"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(stages, message):
    with pytest.raises(StageGuardError, match=message):
        task(*stages)


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(StageGuardError, match="upgrade"):
        Task.from_dict({"version": 3, "name": "t", "stages": [stage("a")]})


def test_in_a_repeated_group_a_stage_holds_until_one_of_the_same_round():
    members = [stage("a", holds_until="c"), stage("b"), stage("c", holds_until="c")]
    plan = task({"name": "g", "repeat": 2, "stages": members})
    assert [leaf.name for leaf in plan.leaves] == ["a#1", "b#1", "c#1", "a#2", "b#2", "c#2"]
    assert [Cursor(plan).at(n).holding for n in (2, 3, 5)] == [(0, 1), (), (3, 4)]


def test_conditions_survive_being_stored():
    plan = task(stage("a", conditions={"hand": "Open", "lift": {"below": 0}}, ends_with="release"))
    assert [c.describe() for c in plan.leaves[0].conditions] == ["hand is open", "lift is below 0"]
    assert Task.from_dict(plan.to_dict()) == plan
