import errno
import os
import shutil
from dataclasses import replace
from unittest.mock import Mock

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Checkpoint, Kind, Transition
from stageguard_ros.files.journal import Journal
from support.scripted import PLAN, ns

EVENT = Transition("run", 7, 2, Kind.ADVANCE, "pick", "place", 1.5, 10**18, 0.9, "")
MID_TASK = Checkpoint(
    replace(PLAN, name="set by a service"), "run", 7, 3, 1, True, 10**18 - ns(1.5), 1.5
)
FINISHED = replace(MID_TASK, position=2, mid_task=False)


def recover(tmp_path, checkpoint, killed, task=PLAN):
    with Journal(tmp_path / "a.json", PLAN) as journal:
        journal.recover()
        journal.add(checkpoint, (EVENT,))
        journal.flush()
        shutil.copy(tmp_path / "a.json", tmp_path / "killed.json")
    with Journal(tmp_path / ("killed.json" if killed else "a.json"), task) as journal:
        return journal.recover()


@pytest.mark.parametrize("killed", [True, False])
def test_mid_task_the_plan_and_its_events_come_back(tmp_path, killed):
    recovery = recover(tmp_path, MID_TASK, killed)
    assert (recovery.checkpoint, recovery.undelivered) == (MID_TASK, (EVENT,))


def test_a_finished_episode_is_repeated_only_after_a_kill(tmp_path):
    assert recover(tmp_path, FINISHED, killed=True).undelivered == (EVENT,)
    assert recover(tmp_path, FINISHED, killed=False).undelivered == ()


def test_another_task_starts_afresh_but_keeps_counting(tmp_path):
    recovery = recover(tmp_path, MID_TASK, killed=True, task=replace(PLAN, name="other"))
    assert (recovery.checkpoint.mid_task, recovery.checkpoint.sequence) == (False, 7)


def test_an_unreadable_journal_is_kept_and_the_monitor_holds(tmp_path):
    (tmp_path / "a.json").write_text('{"version": 1, "clo')
    with Journal(tmp_path / "a.json", PLAN) as journal:
        assert journal.recover().checkpoint.mid_task
    assert next(tmp_path.glob("*.unreadable")).read_text() == '{"version": 1, "clo'


def test_two_monitors_cannot_share_a_journal(tmp_path):
    with Journal(tmp_path / "a.json", PLAN), pytest.raises(StageGuardError, match="another"):
        Journal(tmp_path / "a.json", PLAN).__enter__()


def test_ids_get_a_token_only_where_the_journal_may_have_missed_events(tmp_path, monkeypatch):
    def token(name):
        with Journal(tmp_path / name, PLAN) as journal:
            recovery = journal.recover()
            journal.add(recovery.checkpoint, ())
        return recovery.id_token

    assert recover(tmp_path, MID_TASK, killed=False).id_token == token("new.json") == ""
    # The episode that the crash interrupted is still under way after a clean restart.
    assert len({token("killed.json"), token("killed.json"), ""}) == 3
    monkeypatch.setattr(os, "fsync", Mock(side_effect=OSError(errno.ENOSPC, "full")))
    assert token("other.json")
