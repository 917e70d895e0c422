import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.labels import TrueRun
from stageguard_ros.files.outcomes_file import load_outcomes
from support.scripted import PLAN


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "outcomes.csv").write_bytes(text.encode(encoding))
        return load_outcomes(tmp_path / "outcomes.csv", PLAN)

    return load


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("episode,outcome,never_done\n7,success,\nb,failed,place\n", "utf-8"),
        (
            "Night\r\n\r\nOutcome;Episode;Never done;note\r\nTRUE;7,0\r\nFALSE;b;place;x\r\n",
            "utf-16",
        ),
        ("episode,outcome,never_done\n007,1\n7,Success\nb,0,place\nc,\nd,unknown\n", "utf-8-sig"),
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_reads_like_a_clean_one(load, text, encoding):
    assert load(text, encoding) == {"7": TrueRun(True), "b": TrueRun(False, "place")}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,partly,", "line 2: the outcome is 'partly'; use success or failed"),
        ("a,success,\na,failed,", "line 3: 'a' has another outcome above"),
        ("a,failed,fly", "no stage 'fly'"),
        ("a,success,pick", "a success cannot have 'pick' never done"),
        (",success,", "the episode is empty"),
        ("a,success,,2", "upgrade StageGuard"),
        ("", "has no outcomes"),
    ],
)
def test_a_doubtful_row_is_refused_with_its_line(load, rows, message):
    with pytest.raises(StageGuardError, match=message):
        load(f"episode,outcome,never_done,version\n{rows}\n")
