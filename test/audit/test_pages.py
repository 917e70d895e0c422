"""The reports, in a real browser with no network."""

import csv
import shutil

import pytest

from stageguard_ros.core.plan.labels import TrueRun
from stageguard_ros.files.outcomes_file import load_outcomes
from stageguard_ros.files.yaml_files import load_task
from support import bags
from support.browser import (
    column,
    download,
    forbid_storage,
    press,
    unfit_for_a_phone,
    warns_on_leaving,
)
from support.fleet import FORMULA, MARKUP, summary

sync_api = pytest.importorskip("playwright.sync_api")


@pytest.fixture
def good(page, night, tmp_path):
    """The page of the successful run, copied away from its neighbours."""
    page.goto(shutil.copy(night / "episodes" / "good.html", tmp_path / "alone.html").as_uri())
    return page


def test_the_page_shows_stages_labels_and_each_event_with_its_frames(good):
    monitor = ["turn_on_stove", MARKUP, FORMULA, MARKUP, FORMULA]
    assert good.locator("#chart .stage text").all_text_contents() == monitor * 2
    assert good.locator(".event .badge").all_inner_texts() == column(good, "labels", 1)
    assert "no longer looks done" in good.locator(".event").nth(2).inner_text()
    widths = good.locator(".event img").evaluate_all("images => images.map(i => i.naturalWidth)")
    assert widths == [160] * 10
    assert good.locator("#true-outcome .badge").text_content() == "success"


def test_markup_in_names_stays_text(good, night):
    assert f"Stage: {MARKUP}" in good.locator("#now").inner_text()
    assert good.locator("img[src='x']").count() == 0
    good.goto((night / "report.html").as_uri())
    assert (good.locator("h1").inner_text(), good.title()) == (MARKUP, f"{MARKUP} - StageGuard")
    good.get_by_role("link", name="=gave <b>up").click()
    assert good.locator("h1").text_content() == "=gave <b>upfailed"


def test_scrubber_chart_and_frames_move_together(good):
    def view():
        image = good.locator("#frames img").first.get_attribute("src")
        return (
            good.locator("#now b").inner_text(),
            good.locator("#cursor").get_attribute("x1"),
            image,
        )

    good.locator("#scrubber").fill("2")
    early = view()
    assert early[0] == "2.0 s"
    good.locator("#chart .stage").nth(4).click()
    assert all(before != after for before, after in zip(early, view(), strict=True))
    assert 17 < float(good.locator("#scrubber").input_value()) < 21
    assert FORMULA in good.locator("#now").inner_text()
    good.locator(".event").first.click()
    assert view()[2] == good.locator(".event img").first.get_attribute("src")
    good.get_by_role("button", name="Play").click()
    sync_api.expect(good.locator("#now b")).not_to_have_text("4.6 s", timeout=60_000)


def test_a_blind_span_is_shaded_and_shows_no_numbers(page, night):
    page.goto((night / "episodes" / "covered.html").as_uri())
    assert page.locator("#chart .span.blind").count() == 1
    assert "unknown" in page.locator("#now").inner_text()
    assert "%" not in page.locator("#now").inner_text()


def test_the_index_sums_up_and_sorts(page, night):
    page.goto((night / "report.html").as_uri())
    assert page.locator("#figures b").all_inner_texts() == ["33%", "1", "1", "1"]
    assert page.locator("#truth b").all_inner_texts() == ["1 of 1", "1.00", "0 of 4"]
    assert sorted(column(page, "runs", 2)) == ["", "", "success"]
    assert (column(page, "stages", 2), column(page, "errors", 1)) == (["0", "1", "0"], ["junk"])
    for order in ([8.4, 14.6, 19.8], [19.8, 14.6, 8.4]):
        page.get_by_role("button", name="Duration").click()
        durations_s = [float(cell.removesuffix(" s")) for cell in column(page, "runs", 7)]
        assert durations_s == pytest.approx(order, abs=0.25)  # CPUs can differ by a decision.


@pytest.mark.parametrize("title", ["Duration", "Your mark"])
def test_the_index_keeps_its_order_when_the_reader_comes_back(page, night, title):
    def order():
        return page.locator("#runs th[aria-sort=descending]").inner_text(), column(page, "runs", 1)

    page.goto((night / "report.html").as_uri())
    press(page.get_by_role("group", name="Outcome of good"), "Succeeded")
    press(page.get_by_role("group", name="Outcome of =gave <b>up"), "Failed")
    press(page, title)
    page.locator("#runs th[aria-sort]").click()
    chosen = (title, ["good", "=gave <b>up", "covered"])
    assert order() == chosen
    for come_back in (page.go_back, page.get_by_role("link", name="All recordings").click):
        page.get_by_role("link", name="covered").click()
        page.locator("#chart").wait_for()
        come_back()
        assert order() == chosen
    page.reload()
    assert order() == chosen


@pytest.mark.parametrize("name", ["report.html", "episodes/good.html"])
def test_a_phone_shows_every_control_and_text_that_can_be_read(page, night, name):
    page.goto((night / name).as_uri())
    press(page.get_by_role("group", name="Outcome of good"), "Failed")
    assert unfit_for_a_phone(page) == []
    sync_api.expect(page.locator("#note")).to_be_in_viewport(ratio=1)


STORAGE_FOR_EACH_FILE = """for (const name of ["getItem", "setItem"]) {
    const shared = Storage.prototype[name];
    Storage.prototype[name] = (key, value) =>
        shared.call(localStorage, location.pathname + key, value);
}"""


@pytest.mark.parametrize("storage", ["", STORAGE_FOR_EACH_FILE], ids=["shared", "for each file"])
def test_marks_from_every_page_are_saved_as_one_outcomes_file(page, night, storage):
    page.add_init_script(storage)
    page.goto((night / "report.html").as_uri())
    assert "--init BUNDLE --outcomes outcomes.csv" in page.locator("code").inner_text()
    gave_up = page.get_by_role("group", name="Outcome of =gave <b>up")
    press(gave_up, "Failed")
    gave_up.get_by_label("Stage never done").select_option(index=3)
    press(page.get_by_role("group", name="Outcome of good"), "Failed")
    page.get_by_role("link", name="good").click()
    press(page, "Succeeded")
    for number, mark in ((2, "Wrong"), (0, "Right"), (1, "Wrong"), (1, "Wrong")):
        press(page.locator(".event-row").nth(number), mark)
    page.reload()
    pressed = page.get_by_role("button", pressed=True)
    assert pressed.all_inner_texts() == ["Succeeded", "Right", "Wrong"]
    page.get_by_role("link", name="All recordings").click()
    file = download(page, "Save outcomes.csv")

    (good,) = [e for e in summary(night)["episodes"] if e["id"] == "good"]
    times = [f"{event['time']:g}" for event in good["transitions"]]
    assert file.suggested_filename == "outcomes.csv"
    assert list(csv.reader(file.path().read_text().splitlines())) == [
        ["episode", "outcome", "never_done", "event", "stage", "time", "mark", "version"],
        ["'=gave <b>up", "failed", f"'{FORMULA}", "", "", "", "", "1"],
        ["good", "success", "", "", "", "", "", "1"],
        ["good", "", "", "advance", "turn_on_stove", times[0], "right", "1"],
        ["good", "", "", "regress", MARKUP, times[2], "wrong", "1"],
    ]
    found = load_outcomes(file.path(), load_task(night.parent / "task.yaml"))
    assert found.runs == {"=gave <b>up": TrueRun(False, FORMULA), "good": TrueRun(True)}
    assert [(mark.stage, mark.is_right) for mark in found.marks["good"]] == [
        ("turn_on_stove", True),
        (MARKUP, False),
    ]


def test_marks_are_unsaved_until_the_user_has_the_file(good):
    forbid_storage(good)
    good.reload()
    press(good, "Succeeded")
    assert "a reload loses them" in good.locator("#note").inner_text()
    download(good, "Save outcomes.csv").cancel()
    assert warns_on_leaving(good)
    download(good, "Save outcomes.csv")
    press(good, "I have the file")
    assert not warns_on_leaving(good)
    press(good, "Succeeded")
    assert warns_on_leaving(good)


def test_a_rerun_keeps_the_marks_and_another_audit_has_its_own(page, cli, tmp_path):
    def marked(*options):
        assert cli("audit", "007.mcap", "--out", "out", "--no-explain", *options).status == 0
        page.goto((tmp_path / "out" / "report.html").as_uri())
        return page.get_by_role("button", pressed=True).all_inner_texts()

    bags.write_mcap(tmp_path / "007.mcap", bags.example_messages(0.5))
    assert marked() == []
    press(page, "Failed")
    outcomes = download(page, "Save outcomes.csv").path()
    assert marked("--rate-hz", 4) == []
    assert marked("--outcomes", outcomes) == ["Failed"]
    assert page.locator("#true-outcome .badge").text_content() == "failed"
