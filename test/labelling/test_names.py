"""Recordings with odd names find the rows that were written for them."""

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.yaml_files import load_task
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.labelled import find_sources
from support import datasets, sliding

NAMES = [
    "#3 retry",
    "run 3",
    "two  spaces",
    " padded ",
    "cafe\u0301",
    "=sum",
    "'=quoted",
    "007",
    "run 7",
    "gr\udcfcn",
    "gr\udcf6n",
    "semi;colon, comma",
]


def record(folder, names):
    for number, name in enumerate(names):
        frames = datasets.numbered_frames(0, 8 + 2 * number)
        datasets.write_video(folder / "next.mp4", frames)
        (folder / "next.mp4").rename(folder / f"{name}.mp4")
    (folder / "task.yaml").write_text(sliding.TASK)
    return [folder / f"{name}.mp4" for name in names]


def sources(paths, labels="", outcomes=None):
    task = load_task(paths[0].with_name("task.yaml"))
    return find_sources(find_episodes(paths).entries, task, labels, outcomes, every=True)


def test_each_recording_gets_the_labels_that_were_written_for_it(cli, tmp_path):
    paths = record(tmp_path, NAMES)
    written = cli("label", *paths, "--task", "task.yaml", "--json").json["episodes"]
    ends = [episode["labels"][-1]["end"] for episode in written]
    assert len({*ends}) == len(NAMES)
    found = sources(paths, "labels.csv")
    assert [each.entry.id for each in found] == NAMES
    assert [each.truth.labels[-1].end_s for each in found] == ends

    options = "--task", "task.yaml", "--labels", "labels.csv", "--out", "again.csv"
    assert cli("label", paths[1], *options).status == 0
    assert [each.truth.labels for each in sources(paths, "again.csv")] == [
        each.truth.labels for each in found
    ]


def test_outcomes_find_their_recordings_as_a_spreadsheet_saves_the_names(tmp_path):
    paths = record(tmp_path, ["#3 retry", "run 3", "two  spaces", "cafe\u0301", "007", "run 7"])
    rows = "#3 retry,no\nrun 3,yes\n# a note\ntwo spaces,no\ncaf\xe9,yes\n7,no\nrun 7,yes\n"
    (tmp_path / "outcomes.csv").write_text(f"episode,outcome\n{rows}", "utf-8")
    found = sources(paths, outcomes=tmp_path / "outcomes.csv")
    assert [each.outcome.succeeded for each in found] == [False, True] * 3


def test_labels_without_the_apostrophe_match_as_the_release_wrote_them(tmp_path):
    paths = record(tmp_path, ["#3 retry"])
    (tmp_path / "l.csv").write_text(f"{sliding.HEADER}#3 retry,halfway,0,0.5\n#0,across,0.5,1\n")
    (found,) = sources(paths, str(tmp_path / "l.csv"))
    assert [label.stage for label in found.truth.labels] == ["halfway"]


def test_two_names_that_a_file_cannot_tell_apart_are_refused(cli, tmp_path):
    paths = record(tmp_path, ["a b", "a  b"])
    assert "cannot tell 'a b' from 'a  b'" in cli("label", *paths, "--task", "task.yaml").err
    (tmp_path / "outcomes.csv").write_text("episode,outcome\na b,success\n")
    with pytest.raises(StageGuardError, match="rename one"):
        sources(paths, outcomes=tmp_path / "outcomes.csv")
