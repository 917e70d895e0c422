"""The labelling page, in a real browser with no network."""

import json

import pytest

from stageguard_ros.cli.main import main
from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.labels_file import load_rows
from support import bags
from support.fleet import FORMULA, MARKUP

sync_api = pytest.importorskip("playwright.sync_api")

NAMES = ["__proto__", MARKUP, FORMULA]
INSTRUCTIONS = ["turn on the stove", "pick up the pot", f"put it {MARKUP}"]
TASK = {
    "name": MARKUP,
    "stages": [{"name": n, "instruction": i} for n, i in zip(NAMES, INSTRUCTIONS, strict=True)],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelling")
    for name in ("=caf\xe9, 1", "other"):
        bags.write_mcap(folder / f"{name}.mcap", bags.example_messages())
    (folder / "task.yaml").write_text(json.dumps(TASK))
    options = ["--task", f"{folder}/task.yaml", "--out", f"{folder}/labels.csv"]
    assert main(["label", str(folder), *options]) == 0
    return folder


@pytest.fixture
def editor(page, folder):
    page.goto((folder / "labels.html").as_uri())
    return page


def download(page):
    with page.expect_download() as pending:
        page.get_by_role("button", name="Save").click()
    assert pending.value.suggested_filename == "labels.csv"
    return pending.value.path()


def saved(page):
    return load_rows(download(page), Task.from_dict(TASK))["=caf\xe9, 1"]


def row(page, number):
    return page.locator("#rows tbody tr").nth(number)


def test_saving_without_a_change_gives_the_same_labels_and_markup_stays_text(editor, folder):
    task, file = Task.from_dict(TASK), download(editor)
    assert load_rows(file, task) == load_rows(folder / "labels.csv", task)
    assert f",'{FORMULA}," in file.read_text("utf-8")
    assert editor.locator("#chart .stage text").all_text_contents() == NAMES
    assert editor.locator("img[src='x']").count() == 0


def test_scrubbing_and_ending_here_moves_the_boundary_for_both_stages(editor):
    before = editor.locator("#frames img").first.get_attribute("src")
    editor.locator("#scrubber").fill("3.7")
    editor.keyboard.press("ArrowRight")
    assert editor.locator("#frames img").first.get_attribute("src") != before
    row(editor, 0).get_by_role("button", name="End here").click()
    assert "unsaved" in editor.locator("#note").inner_text()
    first, second, _ = saved(editor)
    assert (first.label.end_s, second.label.start_s) == (3.8, 3.8)
    assert (first.source, first.doubt, second.source) == ("corrected", "", "rule-derived")


def test_a_handle_can_be_dragged_and_a_doubt_dismissed(editor):
    start = float(row(editor, 1).get_by_label("end").input_value())
    box = editor.locator(".handle").nth(1).bounding_box()
    editor.mouse.move(box["x"] + 5, box["y"] + 5)
    editor.mouse.down()
    editor.mouse.move(box["x"] + 110, box["y"] + 5)
    editor.mouse.up()
    while (doubts := editor.get_by_role("button", name="It is right")).count():
        doubts.first.click()
    assert editor.locator("#episodes button").all_inner_texts() == ["=caf\xe9, 1", "other ?"]
    rows = saved(editor)
    assert rows[1].label.end_s == pytest.approx(start + 2.4, abs=0.3)
    assert [each.source for each in rows] == ["checked", "corrected", "checked"]


def test_rows_can_be_added_and_removed_and_faulty_ones_are_not_saved(editor):
    row(editor, 2).get_by_role("button", name="Remove").click()
    editor.locator("#scrubber").fill("12")
    editor.get_by_role("button", name="Add a row").click()
    row(editor, 2).get_by_label("outcome").select_option("undone")
    sync_api.expect(row(editor, 2)).to_contain_text("not done before it comes undone")
    editor.get_by_role("button", name="Save").click()
    assert "Not saved" in editor.locator("#note").inner_text()
    row(editor, 2).get_by_label("stage").select_option(index=1)
    sync_api.expect(row(editor, 2)).not_to_contain_text("not done before")
    _, picked, dropped = (each.label for each in saved(editor))
    assert dropped == Label(MARKUP, picked.end_s, 12, Outcome.UNDONE)
