import os
import threading
from contextlib import closing
from queue import SimpleQueue

from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.files.journal import Journal
from stageguard_ros.runtime import dispatcher
from support.scripted import PLAN, ScriptedStudent, stream


def test_heartbeats_repeat_no_old_check_while_an_advance_waits_for_the_disk(tmp_path, monkeypatch):
    student, outbox, heard, disk = (
        ScriptedStudent(),
        SimpleQueue(),
        SimpleQueue(),
        threading.Event(),
    )
    monitor = Monitor(StudentPredictor(student), PLAN, outbox=outbox, checks=True)
    monkeypatch.setattr(dispatcher, "_DISK_PATIENCE_S", 60)
    with (
        Journal(tmp_path / "journal.json", PLAN) as journal,
        closing(dispatcher.Dispatcher(outbox, journal, [heard.put])),
    ):
        monkeypatch.setattr(os, "fsync", lambda _: disk.wait(60))
        student.done = {"pick"}
        assert [len(update.transitions) for update in monitor.run(stream(0, 0.4))] == [0, 1]
        monitor.heartbeat()
        before, beat = heard.get(timeout=60), heard.get(timeout=60)
        disk.set()
    assert before.checks == {"pick": True, "place": False}
    assert beat.checks == {"pick": None, "place": None}
