import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Mark, TrueRun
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
    assert load(text, encoding).runs == {"7": TrueRun(True), "b": TrueRun(False, "place")}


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


def test_a_missing_column_is_named_and_a_labels_file_is_recognised(load):
    with pytest.raises(StageGuardError, match="has no 'outcome' column, only episode, success;"):
        load("episode,success\n1,yes\n")
    with pytest.raises(StageGuardError, match="give it as --labels"):
        load("episode,stage,start,end\n1,pick,0,1\n")


def test_marked_events_are_read_with_or_without_their_times(load):
    rows = (
        "a;;Advance;pick;4,5;WRONG\na;;advance;pick;0:04.5;wrong\nb;failed;regress;place;;right\n"
    )
    found = load(f"episode;outcome;event;stage;time (s);mark\n{rows}c;;advance;pick;1;\n")
    assert found.runs == {"b": TrueRun(False)}
    assert found.marks == {
        "a": [Mark(Kind.ADVANCE, "pick", 4.5, is_right=False)],
        "b": [Mark(Kind.REGRESS, "place", None, is_right=True)],
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,,stall,pick,1,wrong", "use advance or regress"),
        ("a,,,pick,1,wrong", "use advance or regress"),
        ("a,,advance,pick,1,late", "of right or wrong"),
        ("a,,advance,fly,1,wrong", "no stage 'fly'"),
        ("a,,advance,pick,-1,wrong", "from the episode's start"),
        ("a,,advance,pick,1,wrong\na,,advance,pick,1,right", "line 3: this event has the opposite"),
    ],
)
def test_a_doubtful_mark_is_refused(load, rows, message):
    with pytest.raises(StageGuardError, match=message):
        load(f"episode,outcome,event,stage,time,mark\n{rows}\n")
