"""From a diagnosis to what an executor and a person are told."""

from dataclasses import replace

import pytest

from stageguard_ros.core.causes import Cause
from stageguard_ros.core.execution.executive import Executive
from stageguard_ros.core.execution.watch import Conclusion, Ending, Watch
from stageguard_ros.core.explanations import explain
from stageguard_ros.core.wire import explanation_fields, transition_fields
from stageguard_ros.files.journal import Journal
from support import example, surface
from support.causes import CUP, PICK, Scene, events_of


@pytest.mark.parametrize("part", ["Transition.msg 0", "WatchStage.action 1"])
def test_every_cause_has_a_constant(part):
    constants = surface.interfaces(example.ROOT)[part]["constants"]
    assert {f'string {cause.name}="{cause.value}"' for cause in Cause} <= {*constants}


def test_a_drop_is_told_with_its_cause_words_and_region_and_an_advance_with_none():
    advance, regress = events_of(Scene().drop())
    assert [transition_fields(event)["cause"] for event in (advance, regress)] == ["", "dropped"]
    assert regress.describe().endswith("regress  pick  dropped")
    told = explanation_fields(regress, explain(regress, CUP, "It lies there, so not done."))
    assert told["text"].startswith("The cup was dropped. “pick up the cup” no longer looks done")
    assert (told["cause_text"], told["source"]) == ("The cup was dropped.", "student")
    assert (told["region_camera"], told["region_left"], told["region_top"]) == ("top", 0.25, 0.5)
    told = explanation_fields(advance, explain(advance, CUP))
    assert (told["cause"], told["cause_text"], told["region_camera"]) == ("", "", "")


def test_a_stall_and_a_timeout_lead_with_their_cause():
    task = replace(CUP, stages=(replace(CUP.stages[0], timeout_s=2),))
    stall, timeout = events_of(Scene(task, stall_s=1).play(3, speed=0))
    assert [explain(event, task).text for event in (stall, timeout)] == [
        f"{stall.diagnosis.text} No motion for 1 s.",
        f"{timeout.diagnosis.text} “pick up the cup” is not done after 2 s.",
    ]


def test_an_event_replayed_after_a_restart_keeps_its_cause(tmp_path):
    updates = Scene().drop()
    with Journal(tmp_path / "journal.json", CUP) as journal:
        journal.recover()
        journal.add(updates[-1].checkpoint, tuple(events_of(updates)))
    with Journal(tmp_path / "journal.json", CUP) as journal:
        replayed = journal.recover().undelivered[-1]
    assert replayed == events_of(updates)[-1]
    assert replayed.diagnosis.cause is Cause.DROPPED


def test_a_watch_that_ends_in_a_drop_says_so():
    scene = Scene(mode="commanded")
    scene.monitor.arm("pick")
    scene.play(1, PICK)
    watch = Watch(scene.monitor.arm("place"))
    end = next(filter(None, (watch.conclusion(update, 0.0) for update in scene.play(1))))
    assert end.describe() == "pick: undone; cause dropped: The cup was dropped."


def causes_given(*endings):
    """The stage that runs next after each ending, and the cause that its skill is given."""
    executive, given = Executive(CUP, retries=9), []
    for ending, _, cause in (each.partition(" ") for each in endings):
        stage = "pick" if ending == "undone" else executive.stage.name
        executive.conclude(Conclusion(Ending(ending), stage, cause=cause))
        given.append(f"{executive.stage.name} {executive.cause}".strip())
    return given


def test_a_retry_learns_the_cause_even_after_blindness_and_never_a_stale_one():
    assert causes_given("done", "undone dropped", "blind", "skill_failed", "done") == [
        "place",
        "pick dropped",
        "pick dropped",
        "pick",
        "place",
    ]


def test_the_skill_that_put_it_in_the_wrong_place_learns_that_too():
    given = causes_given("done", "undone wrong_place", "done")
    assert given == ["place", "pick wrong_place", "place wrong_place"]


def test_giving_up_names_the_last_cause():
    executive = Executive(CUP, retries=0)
    executive.conclude(Conclusion(Ending.UNDONE, "pick", cause="dropped", cause_text="It fell."))
    assert executive.failure.endswith("retries are used up; cause dropped: It fell.")
