import csv
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
from mcap.reader import make_reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from stageguard_ros.audit.reports.progress_export import write_progress
from stageguard_ros.audit.result import Result
from stageguard_ros.audit.stills import Stills
from stageguard_ros.core.events import State, Status
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.evaluation.process_metrics import process_metrics
from stageguard_ros.recordings.catalogue import find_episodes
from support import bags, datasets, example, fleet
from support.fleet import FORMULA, MARKUP
from support.scripted import frame

STATUS = Status("e", 1, State.TRACKING, "", "t", "a", 0, 3, 0.0, 0.0, 0.0, 0.0, 0)


def test_the_json_says_which_runs_failed_and_where(night):
    audit = fleet.summary(night)
    runs = {e["id"]: (e["runs"][0]["outcome"], e["runs"][0]["stage"]) for e in audit["episodes"]}
    assert runs == {
        "=gave <b>up": ("failed", MARKUP),
        "covered": ("unknown", MARKUP),
        "good": ("success", ""),
    }
    assert [error["id"] for error in audit["errors"]] == ["junk"]
    summary = audit["summary"]
    assert (audit["version"], summary["success_rate"], summary["advance"]["f1"]) == (1, 1 / 3, 1)
    assert [(s["failed"], s["completed"]) for s in summary["stages"]] == [(0, 3), (1, 1), (0, 1)]
    (span,) = audit["episodes"][1]["runs"][0]["blind_spans"]
    assert (span["start"], span["end"], "blank" in span["reason"]) == (6.0, 8.4, True)


def test_the_table_has_a_row_for_each_run_and_no_formulas(night):
    with (night / "audit.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["outcome"] for row in rows] == ["failed", "unknown", "success", "error"]
    assert rows[0]["episode"] == "'=gave <b>up"
    assert float(rows[2][f"seconds in {FORMULA}"]) > 0
    assert not any(cell.startswith("=") for row in rows for cell in (*row, *row.values()))


def test_the_mcap_decodes_by_its_own_schemas_on_the_bags_clock(night):
    store, read = get_typestore(Stores.EMPTY), {}
    with (night / "episodes" / "good.mcap").open("rb") as stream:
        for schema, channel, message in make_reader(stream).iter_messages():
            if schema.name not in store.types:
                store.register(get_types_from_msg(schema.data.decode(), schema.name))
            decoded = store.deserialize_cdr(message.data, schema.name)
            read.setdefault(channel.topic, []).append((message.log_time, decoded))
    start_ns = bags.example_messages(0)[0][1]
    events = [
        (round((ns - start_ns) / 1e9, 3), m.kind, m.stage)
        for ns, m in read["/stageguard/transition"]
    ]
    assert events == example.events_of(fleet.summary(night)["episodes"][2])
    causes = [t["cause"] or "" for t in fleet.summary(night)["episodes"][2]["transitions"]]
    for topic in ("transition", "explanation"):
        assert [m.cause for _, m in read[f"/stageguard/{topic}"]] == causes != [""] * 5
    assert read["/stageguard/progress"][-1][1].state == "finished"
    assert [m.text for _, m in read["/stageguard/explanation"]] == [
        event["explanation"] for event in fleet.summary(night)["episodes"][2]["transitions"]
    ]


def test_the_student_words_its_events_and_a_rule_words_its_blindness(night):
    _, covered, good = fleet.summary(night)["episodes"]
    for event in good["transitions"]:
        assert event["explanation_source"] == "student"
        assert event["explanation"].endswith("not done.") == (event["kind"] == "regress")
    assert covered["transitions"][-1]["explanation_source"] == "rule"


@pytest.mark.parametrize(("least", "status"), [(0, 0), (0.5, 1), (2, 2)])
def test_the_exit_status_can_gate(cli, tmp_path, least, status):
    bags.write_mcap(tmp_path / "run.mcap", bags.example_messages(1))
    assert cli("audit", "run.mcap", "--min-success", least).status == status


def test_json_alone_writes_no_files_and_an_audit_never_reads_its_own(cli, tmp_path):
    bags.write_mcap(tmp_path / "run.mcap", bags.example_messages(1))
    assert cli("audit", ".", "--json").json["episodes"][0]["id"] == "run"
    assert [path.name for path in tmp_path.iterdir()] == ["run.mcap"]
    assert "run, run 1: failed at turn_on_stove" in cli("audit", ".", "--mcap").out
    assert (tmp_path / "stageguard-audit" / "episodes" / "run.mcap").exists()
    assert cli("audit", ".", "--json").json["errors"] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--out", "."), "is not from an audit"),
        (("--parquet",), "one LeRobot data set"),
        (("--labels", example.LABELS), "labels the episodes stove_drop"),
        (("--task", "nothing"), "the bundle knows libero_"),
        (("--rate-hz", 0), "use a value from 0.5 to 60"),
    ],
)
def test_bad_options_are_refused_before_any_work(cli, tmp_path, options, message):
    bags.write_mcap(tmp_path / "run.mcap", bags.example_messages(1))
    (tmp_path / "report.html").write_text("mine")
    result = cli("audit", "run.mcap", *options)
    assert (result.status, message in result.err) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "run.mcap"]


def test_progress_has_a_row_for_each_lerobot_frame(tmp_path):
    entry = find_episodes([datasets.write_lerobot_3(tmp_path, [3, 7])], "1").entries[0]
    statuses = [replace(STATUS, time_s=0.2 * n, task_progress=n / 3) for n in range(4)]
    statuses[3] = replace(statuses[3], state=State.UNKNOWN)
    task = Task(
        "t", "t", (Stage("g", "g", stages=(Stage("a", "a"), Stage("b", "b"))), Stage("c", "c"))
    )
    write_progress(tmp_path / "p.parquet", task, [(entry, Result(0, statuses, (), (), (), "", {}))])
    table = pq.read_table(tmp_path / "p.parquet").to_pydict()
    assert (table["index"], table["frame_index"]) == (list(range(3, 10)), list(range(7)))
    assert table["episode_index"] == [1] * 7
    assert table["progress_dense"] == pytest.approx(
        [*np.arange(5) / 6, np.nan, np.nan], nan_ok=True
    )
    assert table["progress_sparse"][4] == pytest.approx(0.5)


def test_process_metrics_of_a_known_curve():
    assert process_metrics([0.4, 0.4, 0.2, 0.8]) == {
        "milestone": 0.75,
        "max_progress": 0.8,
        "path_efficiency": round(0.64 / 1.2, 4),
        "regret": 0.04,
        "stagnation": 0.25,
    }


def test_a_long_recording_keeps_few_frames_but_covers_its_length():
    stills = Stills()
    for step in range(10_000):
        stills.offer(step / 5, [frame(0)])
    times = [still.time_s for still in stills.all()]
    assert 200 <= len(times) <= 400
    assert np.diff([0, *times, 2000]).max() < 8
