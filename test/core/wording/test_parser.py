import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stageguard_ros.core.limits import MAX_WORDING_CHARACTERS
from stageguard_ros.core.wording.goal import Action
from stageguard_ros.core.wording.lexicon import lexicon
from stageguard_ros.core.wording.parser import parse_goal

VOCABULARY = sorted({*lexicon().function_words, *lexicon().sides, *lexicon().openers})
PHRASES = st.sampled_from([" ".join(words) for words in VOCABULARY]) | st.sampled_from(
    ["put", "lift", "use", "the", "pot", "drawer", "of", "'s", "left", "one", ",", "and", "held"]
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Pick the Moka Pot up.", (Action.PICK, "Moka Pot", "", "")),
        ("leave the flash drive on the book", (Action.PLACE, "flash drive", "on", "book")),
        ("move the can to the bin", (Action.PLACE, "can", "in", "bin")),
        ("grab a can and drop it into the bin", (Action.PLACE, "can", "in", "bin")),
        (
            "the cup goes on the plate\u2019s right",
            (Action.PLACE, "cup", "to the right of", "plate"),
        ),
        ("put the lid on", (Action.PLACE, "lid", "on", "")),
        ("put the kettle on", (Action.TURN_ON, "kettle", "", "")),
        ("the stove should be lit", (Action.TURN_ON, "stove", "", "")),
        ("slide the drawer back in", (Action.CLOSE, "drawer", "", "")),
        ("push the box to the left", (Action.PUSH, "box", "to", "left")),
    ],
)
def test_a_goal_keeps_the_writers_own_words(text, expected):
    goal = parse_goal(text)
    assert (goal.action, goal.thing, goal.relation, goal.place) == expected
    assert goal.is_plain


def test_negations_hedges_and_second_goals_are_not_lost():
    assert parse_goal("don't turn the stove on").negated
    assert parse_goal("close the drawer halfway").leftovers == ("halfway",)
    assert not parse_goal("put the pot on the stove and pick it up").is_plain


@pytest.mark.parametrize("text", ["", "the", "juggle the pot", "juggle the pot on the stove"])
def test_no_known_action_is_no_goal(text):
    assert parse_goal(text) is None


def test_a_pick_pairs_with_its_own_place():
    pick = parse_goal("pick up the white mug")
    assert pick.same_thing(parse_goal("set the cup on the plate"))
    assert pick.same_thing(parse_goal("put it on the plate"))
    assert not pick.same_thing(parse_goal("put the yellow mug on the plate"))


def test_long_input_is_given_up_on_quickly():
    started_s = time.process_time()
    assert parse_goal("pick up the " + "red " * 250_000 + "pot") is None
    for unit in ("the pot of ", "use a ", "a's ", "and ", "on the left "):
        parse_goal(("put " + unit * 200)[:MAX_WORDING_CHARACTERS])
    assert time.process_time() - started_s < 1


@given(st.text() | st.lists(PHRASES, max_size=9).map(" ".join))
def test_any_text_gives_a_thing_or_no_goal(text):
    goal = parse_goal(text)
    assert goal is None or goal.thing
