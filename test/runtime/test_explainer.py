import multiprocessing
import queue
import shutil
from dataclasses import replace

import pytest

from stageguard_ros.audit.compatibility import rig_for
from stageguard_ros.core.events import Checkpoint, Kind, Prediction, Transition, Update
from stageguard_ros.core.explanations import explain, says_done
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.background_explainer import BackgroundExplainer
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.explainer import Explainer
from stageguard_ros.runtime.manifest import EMBEDDINGS
from support import example


@pytest.fixture(scope="module")
def lit_stove(bundle, student):
    """The window at which the student says that the stove has come on."""
    episode = find_episodes([example.BAG]).entries[0].episode
    monitor = Monitor(StudentPredictor(student), bundle.task(), robot=bundle.manifest.robot)
    updates = monitor.run(rig_for(bundle, Robot()).samples(episode))
    return next(update.view for update in updates if update.transitions)


def update(events, task, view):
    return Update(None, events, Checkpoint(task, "e", 1, 1, 0, True), Prediction(view=view))


def event(kind, stage="turn_on_stove"):
    return Transition("e", 1, 1, Kind(kind), stage, "", 0.0, 0, 0.9, "a reason")


@pytest.mark.parametrize(
    ("text", "verdict"),
    [("Arm moving, so done.", True), ("Done when lit. Not yet done.", False), ("Undone.", None)],
)
def test_a_text_ends_on_its_verdict(text, verdict):
    assert says_done(text) is verdict


def test_words_that_contradict_the_event_are_not_shown(bundle):
    assert explain(event("advance"), bundle.task(), "Lit, so done.").text.endswith("Lit, so done.")
    for kind, worded in (("advance", "Dark, so not done."), ("regress", "So done."), ("stall", "")):
        explanation = explain(event(kind), bundle.task(), worded)
        assert (explanation.source, "In its words" in explanation.text) == ("rule", False)


def test_it_words_a_learned_instruction_and_no_other(bundle, lit_stove):
    explainer = Explainer(bundle, BackendSettings())
    assert says_done(explainer.generate(lit_stove, "turn on the stove"))
    assert explainer.generate(lit_stove, "open the door") == ""


def test_earlier_words_save_passes_and_change_nothing(bundle, lit_stove):
    explainer, passes = Explainer(bundle, BackendSettings()), []
    run = explainer._backend.run
    explainer._backend.run = lambda *given: passes.append(1) or run(*given)
    unlit = replace(lit_stove, frames=lit_stove.frames[:1] * 3, joints=0 * lit_stove.joints)
    first, other, again = (
        explainer.generate(view, "turn on the stove") for view in (lit_stove, unlit, lit_stove)
    )
    assert first == again != other
    passes.clear()
    assert (explainer.generate(lit_stove, "turn on the stove"), len(passes)) == (first, 1)


def test_every_event_is_explained_in_order_even_if_the_process_dies(bundle, lit_stove):
    heard = queue.SimpleQueue()
    explainer = BackgroundExplainer(bundle, BackendSettings(), True, lambda *it: heard.put(it))

    def sources(*kinds):
        events = tuple(map(event, kinds))
        explainer.submit(update(events, bundle.task(), lit_stove))
        pairs = [heard.get(timeout=120) for _ in kinds]
        assert tuple(pair[0] for pair in pairs) == events
        return [pair[1].source for pair in pairs]

    before = set(multiprocessing.active_children())
    assert sources("blind") == ["rule"]
    assert set(multiprocessing.active_children()) == before
    assert sources("advance", "sighted") == ["student", "rule"]
    (worker,) = set(multiprocessing.active_children()) - before
    worker.kill()
    assert sources("advance", "advance") == ["rule", "student"]
    explainer.close()
    assert set(multiprocessing.active_children()) == before


def test_a_file_cut_between_its_check_and_its_use_is_named(
    bundle, lit_stove, tmp_path, caplog, capfd
):
    copy, heard = Bundle.find(shutil.copytree(bundle.folder, tmp_path / "b")), queue.SimpleQueue()
    explainer = BackgroundExplainer(copy, BackendSettings(), True, lambda *it: heard.put(it))

    def source(task):
        advance = event("advance", task.stages[0].name)
        explainer.submit(update((advance,), task, lit_stove))
        return heard.get(timeout=120)[1].source

    # An unknown instruction has the files checked, and none loaded.
    assert source(Task("other", "get in", (Stage("door", "open the door"),))) == "rule"
    (copy.folder / EMBEDDINGS).write_bytes(b"")
    assert source(bundle.task()) == "rule"
    explainer.close()
    assert f"{EMBEDDINGS} does not match its checksum" in caplog.text
    assert "Traceback" not in capfd.readouterr().err
