"""The reports, in a real browser with no network."""

import shutil

import pytest

from support.fleet import FORMULA, MARKUP

sync_api = pytest.importorskip("playwright.sync_api")


@pytest.fixture
def good(page, night, tmp_path):
    """The page of the successful run, copied away from its neighbours."""
    page.goto(shutil.copy(night / "episodes" / "good.html", tmp_path / "alone.html").as_uri())
    return page


def column(page, table, number):
    return page.locator(f"#{table} tbody td:nth-child({number})").all_inner_texts()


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
    sync_api.expect(good.locator("#now b")).not_to_have_text("4.8 s", timeout=60_000)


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
    for order in (["8.4 s", "14.6 s", "20.0 s"], ["20.0 s", "14.6 s", "8.4 s"]):
        page.get_by_role("button", name="Duration").click()
        assert column(page, "runs", 5) == order
