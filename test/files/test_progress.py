import io
import logging
import re
import sys

from stageguard_ros.files import progress as module
from stageguard_ros.files.progress import progress


def test_short_work_writes_nothing_into_a_log(capsys, caplog):
    caplog.set_level(logging.INFO, "stageguard_ros")
    assert list(progress(range(3), desc="Reading", unit="episode")) == [0, 1, 2]
    assert (capsys.readouterr().err, caplog.messages) == ("", [])


def test_long_work_writes_plain_lines_even_when_nested(capsys, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "stageguard_ros")
    monkeypatch.setattr(module, "LINE_EVERY_S", 1e-9)
    for _ in progress(range(2), desc="Reading", unit="episode"):
        list(progress(range(2), desc="Asking", unit="question"))
    assert capsys.readouterr().err == ""
    assert "Reading: 1 of 2 episodes" in "".join(caplog.messages)
    plain = r"(Reading|Asking): \d of 2 \w+ in [\d:]+, with [\d:?]+ left"
    assert all(re.fullmatch(plain, line) for line in caplog.messages)


def test_a_terminal_gets_a_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    list(progress(range(2), desc="Reading"))
    assert "\rReading: 100%|" in sys.stderr.getvalue()
