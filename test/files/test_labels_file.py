import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.files.labels_file import LabelRow, load_rows, write_labels
from support.example import load_labels
from support.scripted import PLAN

CLEAN = "episode,stage,start,end\n0,pick,0,1.5\n0,place,1.5,3\n"
HEADER = "episode,stage,start,end,outcome\n"


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "labels.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return {name: truth.labels for name, truth in load_labels(path, PLAN).items()}

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n0,", "\n00,"),
        f"Banana runs\n\n{CLEAN},,,\n# checked\n",
        "End,Start,notes,Stage,Episode\n1.5,0,fine,pick,0.0\n3,1.5,,place,0.0",
    ],
)
def test_spreadsheet_dialects_read_alike(load, content):
    assert load(content) == {"0": [Label("pick", 0, 1.5), Label("place", 1.5, 3)]}


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("01:02:03.25", 3723.25),
        ("0:00:04", 4),
        ("1:04.8", 64.8),
        ("75:00", 4500),
        ("00:01:04,800", 64.8),
        ("12:01:04 AM", 64),
        ("1899-12-30 00:01:04.800", 64.8),
        ("30.12.1899 00:01:04", 64),
        ("0 days 00:01:04.800000", 64.8),
        ("4,8 s", 4.8),
        ("\uff14", 4),
        ("4,125", 4.125),
        ("6,48E+01", 64.8),
    ],
)
def test_times_are_read_as_people_type_them_and_spreadsheets_save_them(load, text, seconds):
    assert load(f"episode;stage;start;end\n0;pick;0;{text}") == {"0": [Label("pick", 0, seconds)]}


def test_another_decimal_comma_shows_that_three_decimals_are_no_thousands(load):
    assert load(f'{HEADER}0,pick,"0,5","4,125"') == {"0": [Label("pick", 0.5, 4.125)]}


def test_a_row_that_starts_like_a_comment_counts_only_if_it_names_a_recording(tmp_path):
    (tmp_path / "l.csv").write_text(f"{HEADER}#3 retry,pick,0,1\n#4,pick,0,2\n4,pick,0,3\n")
    rows = load_rows(tmp_path / "l.csv", PLAN, ["#3  retry", "4"])
    assert {name: [row.label.end_s for row in its] for name, its in rows.items()} == {
        "#3 retry": [1],
        "4": [3],
    }


def test_outcomes_default_to_done(load):
    labels = load(f"{HEADER}run,pick,0,1,Failed\nrun,pick,1,2,\n")["run"]
    assert [label.outcome for label in labels] == [Outcome.FAILED, Outcome.DONE]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no header"),
        (
            "episode,stage,start\n0,pick,0",
            "has no 'end' column, only episode, stage, start; [^.]*$",
        ),
        (
            "Title\nepisode;skill;start;end",
            "has no 'stage' column, only episode, skill, start, end",
        ),
        ("episode,stage,start_frame,end_frame,outcome", "no 'start' or 'end' column[^.]*$"),
        ("episode,outcome\n0,success", "give it as --outcomes"),
        ("episode,stage,start,end\n0,pick,0,1,failed", "name every column"),
        (f"{HEADER}0,pick,0,00:00:04:12", "line 2: end .* a timecode"),
        (f"{HEADER}0,pick,0,04. Aug", "a date, which a spreadsheet may have made"),
        (f"{HEADER}0,pick,0,2024-03-01 14:03:22", "a date"),
        (f"{HEADER}0,pick,0,0:75", "mm:ss or hh:mm:ss"),
        (f"{HEADER}0,pick,0,450 ms", "write seconds"),
        (f"{HEADER}0,pick,0,5.56E-05", "fraction of a day"),
        ("episode;stage;start;end\n0;pick;0.5;1,234", "reads two ways"),
        (HEADER, "has no rows"),
        (f"{HEADER}0,grab,0,1", "line 2: .*no stage 'grab'.*pick, place"),
        (f"{HEADER}0,pick,0", "line 2: end .*plain number"),
        ("episode,stage,start,end,version\n0,pick,0,1,2", "upgrade StageGuard"),
        (f"{HEADER}0,pick,0,inf", "plain number"),
        (f"{HEADER}0,pick,2,1", "end after the start"),
        (f"{HEADER},pick,0,1", "episode is empty"),
        (f"{HEADER}0,pick,0,1,ok", "done, failed, undone"),
        (f'{HEADER}0,pick,0,"1,234"', "reads two ways"),
        ("episode,stage,start,end\n0,pick,0,1,5", "more cells than the header"),
        ("episode,stage,start,end,outcomes\n0,pick,0,1,failed", "name it 'outcome'"),
        (f"{HEADER}0,pick,0,1,caf\xe9".encode("cp1252"), "line 2 is not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(load, content, message):
    with pytest.raises(StageGuardError, match=rf"labels\.csv: .*{message}"):
        load(content)


def test_written_labels_read_back_and_hold_no_formula(tmp_path):
    rows = {
        "=caf\xe9": [LabelRow(Label("pick", 0, 1.25, Outcome.FAILED), "checked", '@"odd", this')]
    }
    write_labels(tmp_path / "labels.csv", rows)
    assert load_rows(tmp_path / "labels.csv", PLAN) == rows
    assert "\n'=caf" in (tmp_path / "labels.csv").read_text("utf-8")
