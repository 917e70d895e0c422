import errno
import json
import os
import threading
from contextlib import ExitStack
from queue import SimpleQueue
from unittest.mock import Mock

import pytest

from stageguard_ros.core.events import State
from stageguard_ros.files.journal import Journal
from stageguard_ros.runtime import dispatcher
from stageguard_ros.runtime.dispatcher import Dispatcher
from support.scripted import PLAN, ScriptedStudent, monitor_of, stream


class Process(ExitStack):
    """A monitor with its journal, wired as in the node."""

    def __init__(self, path, *listeners, **options):
        super().__init__()
        self.student, self.heard, outbox = ScriptedStudent(), SimpleQueue(), SimpleQueue()
        self.monitor = monitor_of(self.student, outbox=outbox)
        journal = self.enter_context(Journal(path, PLAN))
        recovery = journal.recover()
        self.dispatcher = Dispatcher(outbox, journal, [*listeners, self.heard.put], **options)
        self.callback(self.dispatcher.close)
        self.monitor.restore(recovery.checkpoint, recovery.id_token)

    def see(self, start_s, end_s, *done):
        self.student.done = set(done)
        return [e for u in self.monitor.run(stream(start_s, end_s)) for e in u.transitions]

    def until(self, condition):
        while not condition(update := self.heard.get(timeout=60)):
            pass
        return update


@pytest.fixture
def disk(monkeypatch):
    """Clear it, and `fsync` blocks until it is set."""
    (answers := threading.Event()).set()
    monkeypatch.setattr(os, "fsync", lambda _: answers.wait(60))
    return answers


def test_heartbeats_go_on_while_an_advance_waits_for_the_disk(tmp_path, disk, monkeypatch):
    monkeypatch.setattr(dispatcher, "_DISK_PATIENCE_S", 60)
    path = tmp_path / "journal.json"
    with Process(path) as process:
        process.see(0, 1)
        process.until(lambda update: update.status.time_s == 0.8)
        disk.clear()
        (advance,) = process.see(1, 1.4, "pick")
        process.until(lambda update: update.status.time_s == 1.0)
        for _ in range(3):
            process.monitor.heartbeat()
            beat = process.heard.get(timeout=60)
            assert (beat.status.stage, beat.transitions, beat.decided) == ("pick", (), False)
        process.monitor.lose_sight("covered")
        assert process.heard.get(timeout=60).status.state is State.UNKNOWN

        disk.set()
        assert process.heard.get(timeout=60).transitions == (advance,)
        assert json.loads(path.read_text())["events"][0]["kind"] == "advance"
        assert process.until(lambda update: update.transitions).transitions[0].reason == "covered"


def test_a_disk_that_never_answers_hides_no_event(tmp_path, disk, monkeypatch):
    monkeypatch.setattr(dispatcher, "_DISK_PATIENCE_S", 0.1)
    with Process(tmp_path / "journal.json") as process:
        disk.clear()
        events = process.see(0, 1, "pick")
        assert [*process.until(lambda update: update.transitions).transitions] == events
        assert "does not answer" in process.dispatcher.troubles["journal"]
        disk.set()


def test_a_listener_that_throws_loses_no_event_and_holds_up_no_other(tmp_path):
    delivered, is_broken = [], threading.Event()
    is_broken.set()

    def fragile(update):
        if is_broken.is_set():
            raise RuntimeError("injected")
        delivered.extend(update.transitions)

    with Process(tmp_path / "journal.json", fragile) as process:
        events = process.see(0, 2, "pick", "place")
        process.until(lambda update: update.status.time_s == 1.8)
        assert "injected" in process.dispatcher.troubles[fragile]
        is_broken.clear()
        process.monitor.heartbeat()
    assert (len(events), delivered) == (2, events)
    assert not any(process.dispatcher.troubles.values())


@pytest.mark.parametrize("is_full_from_the_start", [False, True])
def test_no_id_is_used_twice_although_the_disk_was_full(
    tmp_path, monkeypatch, is_full_from_the_start
):
    full, ids = Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")), []
    for _ in range(3):
        with monkeypatch.context() as patch:
            if is_full_from_the_start:
                patch.setattr(os, "fsync", full)
            with Process(tmp_path / "journal.json") as process:
                patch.setattr(os, "fsync", full)
                process.monitor.start_episode("night shift")
                ids += [event.id for event in process.see(0, 1, "pick", "place")]
        assert "free its disk" in process.dispatcher.troubles["journal"]
    assert len(set(ids)) == len(ids) == 6


def test_a_state_that_cannot_be_published_does_not_stop_the_heartbeat(tmp_path):
    beats = SimpleQueue()

    def publish_state(update):
        if update.transitions:
            raise ValueError("out of range")
        beats.put(update.status.stage)

    with Process(tmp_path / "journal.json", publish_state, newest_only=[publish_state]) as process:
        process.see(0, 1, "pick")
    assert [beats.get() for _ in range(beats.qsize())][-1] == "place"
