"""Whatever a labels or outcomes file holds, it is read or refused briefly, with little work."""

import random
import resource
import subprocess
import sys

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.label_checks import label_warnings
from stageguard_ros.core.plan.labels import Label, Truth
from stageguard_ros.files.labels_file import load_rows
from stageguard_ros.files.outcomes_file import load_outcomes
from support import example
from support.scripted import PLAN

LABELS = (
    "episode,stage,start,end,outcome,doubt,version\n7,pick,0,1.5,failed,,1\nb,pick,2,0:04,,x,\n"
)
OUTCOMES = (
    "episode,outcome,never_done,event,stage,time,mark\n7,failed,pick\nb,,,advance,pick,2,wrong\n"
)
READERS = [(load_rows, LABELS), (load_outcomes, OUTCOMES)]
PIECES = [
    *"\",;\t|\n\r\0\x1a#'=:.- \xa0\u2028\ufeff\u0301\u0663\xb2\U0001f525",
    *("", "nan", "1e999", "-0", "1,250", "99:99", "1:2:3:4", "12:00 AM", "undone", "episode"),
    *(each * 5000 for each in ("9", "0", "x", ",", '"', "1:", "'", " ")),
]
LONGEST_MESSAGE = 600


def mutated(text, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        text = text[:start] + rng.choice(PIECES) + text[start + rng.choice((0, 0, 1, 4)) :]
    content = text.encode(rng.choice(("utf-8", "utf-8", "utf-8", "utf-16")))
    return content[: rng.randrange(len(content) + 1)] if rng.random() < 0.1 else content


@pytest.mark.parametrize(("read", "clean"), READERS, ids=["labels", "outcomes"])
def test_a_mutated_file_is_read_or_refused_briefly(tmp_path, read, clean):
    rng, path, refusals = random.Random(0), tmp_path / "f.csv", []
    for _ in range(400):
        path.write_bytes(mutated(clean, rng))
        try:
            read(path, PLAN)
        except StageGuardError as error:
            refusals.append(str(error).removeprefix(str(path)))
    assert 130 < len(refusals) < 390
    assert max(map(len, refusals)) < LONGEST_MESSAGE


HUGE = {
    "H + '\\n' * 60_000_000": "limit of 1,100,000 lines",
    "H + 'x' * 60_000_000": "row of over 100,000 characters",
    "'x' * 60_000_000": "has no header",
    "H + '\"\\n\",' * 1_000_000": "row of over 100,000 characters",
    "H + '\"' + 'x\\n' * 1_000_000": "close its quotes",
    "H + '#\\n' * 200_001": "limit of 200,000 rows",
    "H + '\\0' * 1_000_000": "not a text file",
    "H + '9' * 5000 + ',pick,0,1,failed'": "episode is 5000 characters long",
    "H + '1,pick,0,' + '9' * 5000 + ',,advance,' + '9' * 5000 + ',wrong'": "plain number",
    "H + '1,' + 'x' * 90_000 + ',0,1,,advance,1,wrong'": "use one of pick, place",
    "'episode,' + 'c,' * 40_000": "column, only episode, c, c",
    "'c,' * 16_000 + H + ',' * 16_000 + '1,pick,0,1,failed'": "read",
    "H + '1,pick,0,1,failed' + '\\n' * 2**20": "read",
}
CAPPED = """
import sys
from pathlib import Path
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.files.labels_file import load_rows
from stageguard_ros.files.outcomes_file import load_outcomes

H, path = "episode,stage,start,end,outcome,event,time,mark\\n", Path(sys.argv[1])
for content in sys.argv[2:]:
    path.write_text(eval(content))
    for read in (load_rows, load_outcomes):
        try:
            read(path, Task("t", "t", (Stage("pick", "pick"), Stage("place", "place"))))
            print("read")
        except StageGuardError as error:
            print(str(error).removeprefix(str(path)))
"""


def test_a_huge_file_is_read_or_refused_under_a_cap_on_time_and_memory(tmp_path, monkeypatch):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (500 << 20, 500 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # Each thread's buffers count as data.
    command = [sys.executable, "-c", CAPPED, tmp_path / "f.csv", *HUGE]
    done = subprocess.run(command, cwd=example.ROOT, preexec_fn=cap, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    wanted = [each for each in HUGE.values() for _ in READERS]
    for message, part in zip(done.stdout.splitlines(), wanted, strict=True):
        assert (part in message, len(message) < LONGEST_MESSAGE) == (True, True), message[:200]


def test_thousands_of_overlapping_rows_give_a_warning_each_and_not_one_for_each_pair():
    picks = [Label("pick", n, n + 1) for n in range(5000)]
    truth = Truth(PLAN, [*picks, *(Label("place", n + 0.5, n + 1.5) for n in range(5000))])
    assert len([*label_warnings(PLAN, truth.labels)]) == 9999
