"""`compare` on real audits, and on many copies of their findings."""

import json
import shutil

import pytest
from scipy import stats

from stageguard_ros.audit.comparison import compare
from stageguard_ros.audit.groups import catalogue_of, find_groups, find_outcomes
from stageguard_ros.audit.reports.comparison_text import describe
from stageguard_ros.audit.reports.pages import comparison_page
from stageguard_ros.audit.store import read_result
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.yaml_files import load_task
from support import bags, datasets, example, fleet
from support.browser import column, unfit_for_a_phone
from support.fleet import FORMULA, MARKUP

GAVE_UP = "=gave <b>up"


def make_runs(folder, *names):
    """Enough for a recording to be found."""
    folder.mkdir(parents=True)
    for name in names:
        (folder / f"{name}.mcap").write_text("not a bag")
    return folder


@pytest.fixture
def compared(night, tmp_path):
    """Compares groups with a letter for each recording, which takes the findings of a real one.

    They are Success, Failed, Unknown, Error, Twice a success, and a success with one Not started.
    One with a small letter has the next of `truths` as its true outcome.
    """
    audit = fleet.summary(night)
    real = {episode["id"]: episode for episode in audit["episodes"]}
    (success,), (failed,), (unknown,) = (real[n]["runs"] for n in ("good", GAVE_UP, "covered"))
    runs = {"S": [success], "F": [failed], "U": [unknown], "T": [success, success]}
    runs["N"] = [success, failed | {"outcome": "not_started"}]

    def run(truths=(), **letters):
        folders = [
            make_runs(tmp_path / name, *(f"r{n}" for n in range(0, 2 * len(its), 2)))
            for name, its in letters.items()
        ]
        groups, episodes, errors = find_groups(folders), [], []
        every, truths = "".join(letters.values()), iter(truths)
        for entry, letter in zip(catalogue_of(groups).entries, every, strict=True):
            if letter == "E":
                errors.append(audit["errors"][0] | {"id": entry.id})
                continue
            episodes.append({"id": entry.id, "page": "none.html", "runs": runs[letter.upper()]})
            if letter.islower():
                episodes[-1]["true_outcome"] = {"S": "success", "F": "failed"}[next(truths)]
        return compare(audit | {"episodes": episodes, "errors": errors}, groups)

    return run


def test_two_policies_are_compared_from_an_audit_of_their_parent(cli, tmp_path):
    (tmp_path / "task.yaml").write_text(
        "{name: t, stages: [{name: lit, instruction: turn on the stove}]}"
    )
    for name, until_s in (("a/eval/run", 5.6), ("b/eval/run", 1), ("b/eval/other", 1)):
        (tmp_path / "all" / name).parent.mkdir(parents=True, exist_ok=True)
        bags.write_mcap(tmp_path / "all" / f"{name}.mcap", bags.example_messages(until_s))
    options = ("--task", "task.yaml", "--rate-hz", 2.5, "--workers", 1)
    assert cli("audit", "all", "--no-explain", *options).status == 0
    both = ("compare", "all/a/eval", "all/b/eval", *options)

    found = cli(*both, "--json")
    assert [(g["name"], g["runs"], g["successes"]) for g in found.json["groups"]] == [
        ("a/eval", 1, 1),
        ("b/eval", 2, 0),
    ]
    assert found.json["p_value"] == pytest.approx(stats.fisher_exact([[1, 0], [0, 2]]).pvalue)
    out = tmp_path / "stageguard-compare"
    assert (found.status, json.loads((out / "compare.json").read_text())) == (0, found.json)
    assert fleet.results(out) == {}

    # Alone, the recording has another id than it had among the others.
    alone = cli("audit", "all/a", "--out", "stageguard-audit", "--json", "--no-explain", *options)
    assert ("1 of 1 episodes" in alone.err, alone.json["episodes"][0]["id"]) == (True, "run")

    bags.write_mcap(tmp_path / "all/b/eval/other.mcap", bags.example_messages(5.6))
    assert "b/eval: 1 of 2 runs succeeded" in cli(*both).out
    stored = fleet.results(out)
    assert "3 of 3 episodes are already audited" in cli(*both, "--out", "elsewhere").err
    assert (len(stored), fleet.results(out)) == (1, stored)


def test_a_renamed_result_keeps_its_words_and_causes(night):
    result = read_result(next(night.glob("results/_gave*")))
    renamed, task = result.renamed("a/b"), load_task(night.parent / "task.yaml")
    assert {each.episode_id for each in (*renamed.statuses, *renamed.transitions)} == {"a/b"}
    assert renamed.diagnoses == {"a/b": result.diagnoses[GAVE_UP]}
    assert {renamed.explain(event, task).source for event in renamed.transitions} == {
        result.explain(event, task).source for event in result.transitions
    }
    assert renamed.renamed(GAVE_UP) == result


def test_the_page_leads_to_each_failure_and_keeps_names_as_text(cli, page, night, tmp_path):
    runs = [night.parent / "bags" / f"{name}.mcap" for name in ("good", GAVE_UP, "covered")]
    (tmp_path / "true.csv").write_text("episode,outcome\ngood,failed\ncovered,success\n")
    options = ("--task", night.parent / "task.yaml", "--outcomes", "true.csv", "--out", "out")
    assert cli("compare", *runs, *options, "--reuse", night).status == 0
    assert fleet.results(tmp_path / "out") == {}

    page.goto((tmp_path / "out" / "compare.html").as_uri())
    assert (page.locator("h1").inner_text(), page.locator("img").count()) == (MARKUP, 0)
    assert column(page, "groups", 1) == [run.name for run in runs]
    assert [column(page, "groups", n) for n in (3, 4, 5)] == [[*"100"], [*"010"], [*"001"]]
    assert column(page, "stages", 1) == ["turn_on_stove"] * 3 + [MARKUP] * 3 + [FORMULA] * 3
    assert [column(page, "stages", n) for n in (4, 5)] == [[*"111111110"], [*"111110100"]]
    median, *others = column(page, "stages", 7)[3:6]
    # An advance can come a decision sooner on another CPU.
    assert (float(median.removesuffix(" s")), others) == (pytest.approx(10.3, abs=0.25), ["", ""])
    assert column(page, "failures", 5) == ["Called a success", "Dropped"]
    assert column(page, "unknown", 2) == ["covered"]
    assert unfit_for_a_phone(page) == []
    page.get_by_role("link", name=GAVE_UP).click()
    assert "Dropped" in page.locator("#cause").inner_text()
    page.get_by_role("link", name="All recordings").click()
    page.get_by_role("link", name="The comparison").click()
    assert "do not differ significantly" in page.locator("#conclusion").inner_text()


def test_a_conclusion_that_both_plain_readings_share_can_still_hang_on_unknown_runs(
    compared, page, tmp_path
):
    found = compared(a="S" * 12 + "F" * 3 + "U" * 5, b="S" * 3 + "F" * 12 + "U" * 5)
    pairs = [reading["pairs"][0] for reading in found["readings"].values()]
    assert [(pair["successes"], pair["better"]) for pair in pairs] == [
        ([12, 3], "a"),
        ([17, 8], "a"),
        ([12, 8], None),
    ]
    assert (found["significant"], found["holds_under_every_reading"]) == (True, False)

    (tmp_path / "page.html").write_bytes(comparison_page(found))
    page.goto((tmp_path / "page.html").as_uri())
    assert "depends on how the unknown runs went" in page.locator("#conclusion").inner_text()
    assert "12 of 20 against 8 of 20, p = 0.343" in page.locator("#readings").inner_text()
    track, dot = (page.locator(f"#rates .{name}").first.bounding_box() for name in ("track", "dot"))
    share = (dot["x"] + dot["width"] / 2 - track["x"]) / track["width"]
    assert share == pytest.approx(0.6, abs=0.01)


def test_unread_recordings_and_runs_that_never_started_are_shown(compared):
    found = compared(a="SSSSNEEEE", b="FFFFF")
    a, _ = found["groups"]
    assert (a["runs"], a["successes"], a["not_started"], len(a["errors"])) == (5, 5, 1, 4)
    text = describe(found)
    assert "Not started, and not counted: 1. Recordings not read: 4." in text
    assert "depends on how the unread recordings went" in text
    assert "5 of 9 against 0 of 5" in text


def test_a_folder_with_nothing_readable_gives_no_comparison(compared):
    with pytest.raises(StageGuardError, match=r"no recording in .*b could be audited"):
        compared(a="S", b="EE")


def test_no_difference_can_hang_on_unknown_runs_too(compared):
    found = compared(a="SSSSSUUUUU", b="SSSSFFFFFF")
    assert (found["significant"], found["holds_under_every_reading"]) == (False, False)
    assert found["readings"]["least_favourable"]["pairs"][0]["better"] == "a"


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ("SSSF", "SFFFSFFF", "observed 50-point gap between a and b, it takes about 19 runs each"),
        ("SSSF", "SFFFSFFF", "15 more of a and 11 more of b."),
        ("SF", "FS", "a 10-point gap between a and b, it takes about 412 runs each"),
        ("FFF", "FF", "about 93 runs each"),
        ("SSS", "SS", "about 93 runs each"),
        ("S" * 95, "S" * 95, "already enough for an 80% chance of showing a 10-point gap"),
    ],
    ids=range(6),
)
def test_an_insignificant_difference_says_how_many_more_runs_it_takes(compared, a, b, words):
    assert words in describe(compared(a=a, b=b))


def test_pairs_of_three_policies_are_corrected_for_their_number(compared):
    found = compared(a="S" * 10, b="S" * 5 + "F" * 5, c="F" * 10)
    assert (found["test"], found["p_value"] < 0.001) == ("freeman_halton", True)
    assert all(pair["p_value"] < 0.05 for pair in found["pairs"])
    assert [pair["better"] for pair in found["pairs"]] == [None, "a", None]
    assert [bool(pair["runs_needed"]) for pair in found["pairs"]] == [True, False, True]


def test_true_outcomes_correct_the_rate_of_their_own_group(compared):
    found = compared("SS" + "SFFF" + "S" + "S", a="ssSSffffFFFFuU", b="SSFFt")
    a, b = found["groups"]
    assert (a["successes"], a["corrected"]["value"]) == (4, round((4 + 8 / 4 + 2) / 14, 4))
    assert a["corrected"]["interval"][0] < 0.35 < 0.75 < a["corrected"]["interval"][1]
    assert (b["corrected"], b["unused_outcomes"]) == (None, ["r8"])
    assert "Wrongly called a success: 0 of 2; a failure: 1 of 4." in describe(found)


def outcomes(tmp_path, *texts):
    folders = [make_runs(tmp_path / "old", "run_1", "x7"), make_runs(tmp_path / "new", "run_1")]
    files = [tmp_path / f"{number}.csv" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text if text.startswith("Policy") else f"episode,outcome\n{text}")
    found = find_outcomes(find_groups(folders), files, load_task(example.TASK))
    return {name: source.true_run.succeeded for name, source in found.items()}


@pytest.mark.parametrize(
    "texts",
    [
        ["old/run_1,failed\nnew/run_1,success\nx7,failed\nof_another_night,failed"],
        ["old/run_1.mcap,failed\nnew/run_1.mcap,success\nold/7,failed"],
        ["Policy;Episode;Outcome\nold;run_1;failed\nnew;run_1;success\n;x7.mcap;0\nother;x7;1"],
        ["run_1,failed\nx7,failed", "run_1,success"],
    ],
)
def test_outcomes_find_their_recordings_however_they_are_named(tmp_path, texts):
    wanted = {"old/run_1.mcap": False, "old/x7.mcap": False, "new/run_1.mcap": True}
    assert outcomes(tmp_path, *texts) == wanted


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["run_1,failed"], "'run_1' could be any of old/run_1, new/run_1"),
        (["run_1,failed\nrun_1,success"], "name each as FOLDER/EPISODE"),
        (["x7,failed\nold/x7,success"], "two outcomes, under two names"),
        (["run_9,failed"], "has no outcome for any of old/run_1.mcap"),
        (["x7,failed"] * 3, "3 times for 2 folders"),
    ],
)
def test_outcomes_that_fit_no_recording_or_several_are_refused(tmp_path, texts, words):
    with pytest.raises(StageGuardError, match=words):
        outcomes(tmp_path, *texts)


def test_episodes_are_chosen_in_each_data_set(tmp_path):
    datasets.write_lerobot_2(tmp_path / "a", [3, 3, 3])
    groups = find_groups([tmp_path / "a", shutil.copytree(tmp_path / "a", tmp_path / "b")], "1-2")
    assert [entry.id for entry in catalogue_of(groups).entries] == ["a/1", "a/2", "b/1", "b/2"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a"], "two or more folders"),
        (["a", "./a/"], "both hold"),
        (["a", "link"], "both hold"),
        ([".", "b"], "both hold"),
        (["a", "c"], "c does not exist"),
        (["a", "b", "--reuse", "a"], "holds no audit"),
        (["a", "b", "--out", "b"], "compare.html exists and is not from an audit"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(cli, tmp_path, arguments, words):
    (tmp_path / "link").symlink_to(make_runs(tmp_path / "a", "run"))
    (make_runs(tmp_path / "b", "run") / "compare.html").write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    found = cli("compare", *arguments)
    assert (found.status, words in found.err, sorted(tmp_path.rglob("*"))) == (2, True, before)
