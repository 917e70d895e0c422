"""The labelling page, in a real browser with no network."""

import json
from dataclasses import replace

import pytest

from stageguard_ros.cli.main import main
from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.labels_file import load_rows
from stageguard_ros.labelling.page import label_page
from support import bags, editing
from support.browser import download, forbid_storage, press, unfit_for_a_phone, warns_on_leaving
from support.editing import PROPOSAL, drag, note, row, scrub, shown
from support.fleet import FORMULA, MARKUP
from support.plans import TWICE, TWO_THINGS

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


@pytest.fixture
def plain(page, tmp_path):
    """A page of proposals at round times, with rows of an episode that it does not show."""
    others = {"elsewhere": editing.rows([("pick", 0, 1.5, "done")], "mine")}
    html = label_page(editing.TASK, editing.reviews(), others, tmp_path / "labels.csv")
    (tmp_path / "labels.html").write_bytes(html)
    page.goto((tmp_path / "labels.html").as_uri())
    press(page, "9")
    return page


def saved(page):
    return load_rows(download(page, "Save").path(), Task.from_dict(TASK))["=caf\xe9, 1"]


def saved_times(page):
    return editing.times(download(page, "Save").path())


def load(page, content, expected):
    with page.expect_file_chooser() as chooser:
        press(page, "Load a file")
    chooser.value.set_files({"name": "mine.csv", "mimeType": "text/csv", "buffer": content})
    sync_api.expect(note(page)).to_contain_text(expected)


def test_saving_without_a_change_gives_the_same_labels_and_markup_stays_text(editor, folder):
    task, given = Task.from_dict(TASK), download(editor, "Save")
    assert given.suggested_filename == "labels.csv"
    file = given.path()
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
    assert editor.locator("#episodes button").all_inner_texts() == ["=caf\xe9, 1 \u2713", "other ?"]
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


def test_a_double_click_removes_one_row_and_says_so_and_it_can_be_undone(plain):
    row(plain, 1).get_by_role("button", name="Remove").dblclick()
    assert shown(plain) == [PROPOSAL[0], PROPOSAL[2]]
    assert "Removed place (8 to 14 s, done) in 9" in note(plain).inner_text()
    assert "corrected" in download(plain, "Save").path().read_text()
    assert "Warnings: 9. Never finished: 9" in note(plain).inner_text()
    press(plain, "Undo")
    assert (shown(plain), warns_on_leaving(plain)) == (PROPOSAL, False)
    press(plain, "Redo")
    assert len(shown(plain)) == 2
    scrub(plain, 14)
    plain.keyboard.press("a")
    assert shown(plain) == PROPOSAL


def test_corrections_outlive_a_reload_and_reach_another_tab(plain):
    row(plain, 0).get_by_label("end").fill("7")
    first = saved_times(plain)
    press(plain, "I have the file")
    plain.reload()
    assert ("restored" in note(plain).inner_text(), warns_on_leaving(plain)) == (True, False)
    other = plain.context.new_page()
    other.goto(plain.url)
    press(other, "2")
    row(other, 2).get_by_label("end").fill("21")
    sync_api.expect(note(plain)).to_contain_text("another tab")
    assert saved_times(plain) == first | {"2": [*PROPOSAL[:2], ("push", 14, 21, "done")]}
    assert first["9"][0] == ("pick", 0, 7, "done")


def test_a_browser_that_stores_nothing_is_owned_up_to(plain):
    forbid_storage(plain)
    plain.reload()
    plain.keyboard.press("c")
    assert "a reload loses them" in note(plain).inner_text()


@pytest.mark.parametrize(("wrong", "at", "back"), [(0, 14, 8), (1, 8, 14), (0, 20, 8), (2, 8, 20)])
def test_boundaries_that_have_met_come_apart_again(plain, wrong, at, back):
    scrub(plain, at)
    press(row(plain, wrong), "End here")
    assert shown(plain)[wrong][2] == at
    drag(plain, at, back)
    assert shown(plain) == PROPOSAL


def test_an_end_past_the_recording_is_not_saved_and_odd_rows_are_warned_of(plain):
    row(plain, 2).get_by_label("end").fill("212")
    press(plain, "2")
    press(plain, "Save")
    assert "Not saved: mend push (14 to 212 s, done) in 9" in note(plain).inner_text()
    assert "after the recording, which lasts 26.0 s" in row(plain, 2).inner_text()
    plain.keyboard.press("Control+z")
    row(plain, 1).get_by_label("start").fill("5")
    assert "It overlaps pick" in row(plain, 1).inner_text()
    row(plain, 0).get_by_label("outcome").select_option("failed")
    assert "no row completes pick" in row(plain, 2).inner_text()
    assert saved_times(plain)["9"][:2] == [("pick", 0, 8, "failed"), ("place", 5, 14, "done")]
    assert "Warnings: 9" in note(plain).inner_text()


def test_a_time_being_typed_survives_a_click_and_a_reload_and_is_one_step(plain):
    row(plain, 0).get_by_label("end").select_text()
    plain.keyboard.type("14.5")  # On the way it meets the next boundary.
    row(plain, 2).get_by_role("button", name="Remove").click(delay=50)
    assert shown(plain) == [("pick", 0, 14.5, "done"), ("place", 14.5, 14, "done")]
    plain.get_by_role("button", name="Undo", exact=True).dblclick()
    assert shown(plain) == PROPOSAL
    row(plain, 1).get_by_label("end").select_text()
    plain.keyboard.type("12.5")
    plain.reload()
    assert saved_times(plain)["9"][1:] == [("place", 8, 12.5, "done"), ("push", 12.5, 20, "done")]


def test_a_time_that_is_left_empty_stays_as_it_was(plain):
    row(plain, 1).get_by_label("end").click()
    for key in ("End", "Backspace", "Backspace", "Enter"):
        plain.keyboard.press(key)
    assert (shown(plain), warns_on_leaving(plain)) == (PROPOSAL, False)


def test_a_missed_grasp_splits_the_attempt_and_removing_it_joins_them(plain):
    scrub(plain, 3)
    press(plain, "Add a row that ends here")
    assert shown(plain) == [("pick", 0, 3, "failed"), ("pick", 3, 8, "done"), *PROPOSAL[1:]]
    press(row(plain, 0), "Remove")
    assert shown(plain) == PROPOSAL


def test_a_drop_takes_two_keys_and_has_a_handle_on_the_timeline(plain):
    for at, key in ((10, "u"), (12, "a")):
        scrub(plain, at)
        plain.keyboard.press(key)
    drag(plain, 10, 9, plain.locator("#chart .undone .handle"))
    assert saved_times(plain)["9"][1:5] == [
        ("place", 8, 10, "failed"),
        ("pick", 8, 9, "undone"),
        ("pick", 10, 12, "done"),
        ("place", 12, 14, "done"),
    ]


def test_a_stage_can_be_ended_nearer_to_where_another_ends(plain):
    editing.scrub(plain, 12)
    for key in ("Shift+ArrowUp", "e"):
        plain.keyboard.press(key)
    assert shown(plain)[:2] == [("pick", 0, 12, "done"), ("place", 12, 14, "done")]


def test_the_keys_go_through_doubts_end_a_stage_and_confirm_an_episode(plain):
    def where():
        return plain.locator("#now p").first.inner_text()

    for key in ("ArrowDown", "Shift+ArrowRight", "ArrowLeft", "e"):
        plain.keyboard.press(key)
    assert shown(plain)[1:] == [("place", 8, 14.9, "done"), ("push", 14.9, 20, "done")]
    plain.keyboard.press("n")
    assert (where(), shown(plain)) == ("26.0 s in stuck", [("pick", 0, 26, "failed")])
    assert "never finishes" in plain.locator("#summary").inner_text()
    plain.keyboard.press("c")
    assert where() == "8.0 s in 2"
    assert editing.listed(plain) == ["9 \u2713", "stuck \u2713", "2"]
    plain.keyboard.press("n")
    assert "No doubt is left" in note(plain).inner_text()
    plain.keyboard.press("Control+z")
    assert (where(), editing.listed(plain)[1]) == ("26.0 s in stuck", "stuck ?")
    plain.keyboard.press("Control+Shift+z")
    rows = load_rows(download(plain, "Save").path(), editing.TASK)
    assert [(name, its[0].source) for name, its in rows.items()] == [
        ("9", "model-labelled"),
        ("stuck", "checked"),
        ("2", "model-labelled"),
        ("elsewhere", "mine"),
    ]


def test_a_cancelled_download_leaves_the_changes_unsaved(plain):
    plain.keyboard.press("c")
    download(plain, "Save").cancel()
    assert ("unsaved changes" in note(plain).inner_text(), warns_on_leaving(plain)) == (True, True)
    download(plain, "Save")
    press(plain, "I have the file")
    assert ("unsaved" in note(plain).inner_text(), warns_on_leaving(plain)) == (False, False)


def test_a_phone_shows_every_control_and_the_message(editor):
    assert unfit_for_a_phone(editor) == []
    press(row(editor, 1), "Remove")
    sync_api.expect(note(editor)).to_be_in_viewport(ratio=1)
    sync_api.expect(editor.get_by_role("button", name="Undo", exact=True)).to_be_in_viewport(
        ratio=1
    )
    assert unfit_for_a_phone(editor) == []


def test_a_saved_file_loads_as_it_was_saved(editor):
    row(editor, 1).get_by_label("end").fill("9.125")
    content = download(editor, "Save").path().read_bytes()
    press(editor, "Undo")
    load(editor, content, "Loaded mine.csv")
    assert not warns_on_leaving(editor)
    assert download(editor, "Save").path().read_bytes() == content


@pytest.mark.parametrize(("encoding", "mark"), [("utf-8-sig", ";"), ("utf-16", "\t")])
def test_a_spreadsheets_file_loads(plain, encoding, mark):
    lines = [
        "sep=;",
        '"Episode";"Stage";"Start (s)";"End (s)";"Outcome";"doubt";"notes"',
        '9,0;pick;0;4,125;Failed;"a ""slip"", or\r\nnot";',
        "# a comment",
        "009;pick;0:04,125;12:00:09,5 AM;;;",
        "new;pick;0;2;;;",
        ";;;;;;",
    ]
    plain.keyboard.press("c")
    text = "\r\n".join(lines).replace(";", mark)
    load(plain, text.encode(encoding), "left as they were: stuck, 2. It replaced the checked rows")
    rows = load_rows(download(plain, "Save").path(), editing.TASK)
    assert [(each.label, each.source, each.doubt) for each in rows["9"]] == [
        (Label("pick", 0, 4.125, Outcome.FAILED), "mine.csv", 'a "slip", or not'),
        (Label("pick", 4.125, 9.5), "mine.csv", ""),
    ]
    assert list(rows) == ["9", "stuck", "2", "elsewhere", "new"]


def test_a_file_that_cannot_be_read_whole_changes_nothing(plain):
    good = b"episode,stage,start,end,outcome,version\n2,pick,0,1\n"
    faults = {
        b"\x89PNG\xff": "not UTF-8",
        b"9,failed": "no header",
        b"episode,stage,start\n9,pick,0": "no 'end' column",
        b"episode,stage,start,end\n9,pick,0,5E-05": "fractions of a day",
        b"episode,stage,start,end,result\n9,pick,0,1,failed": "name it 'outcome'",
        b"episode,stage,start,end\nother,pick,0,1": "no rows for this page's episodes",
        good + b"9,lift,0,1": "line 3: the task has no stage 'lift'",
        good + b"9,pick,0,": "line 3: end is ''",
        good + b"9,pick,3,1": "runs from 3 to 1",
        good + b"9,pick,0,1,maybe": "the outcome is 'maybe'",
        good + b"9,pick,0,1,done,2": "upgrade StageGuard",
        good + b"9,pick,0,5,1,5,done,1": "more cells than the header",
        good + b'long,pick,0,"1,250"': "reads two ways",
        good + b'9,"pick,0,1': "check its quotes",
    }
    row(plain, 0).get_by_label("end").fill("7")
    before = saved_times(plain)
    for content, cause in faults.items():
        plain.set_input_files("#file", {"name": "x.csv", "mimeType": "text/csv", "buffer": content})
        sync_api.expect(note(plain)).to_contain_text(cause)
    assert saved_times(plain) == before


def test_bare_names_of_repeated_stages_and_odd_episodes_load_as_the_command_reads_them(
    page, tmp_path
):
    first = editing.reviews()[0]
    review = replace(first, entry=replace(first.entry, id="#3  caf\udce9"), rows=[])
    (tmp_path / "labels.html").write_bytes(label_page(TWICE, [review], {}, tmp_path / "l.csv"))
    page.goto((tmp_path / "labels.html").as_uri())
    cells = (
        "pick,0,2 place,2,3,failed pick,2,3,undone pick,3,4 place,4,6 pick,6,7 pick,7,8 place,8,9"
    )
    text = "episode,stage,start,end,outcome\n#3,pick,0,1\n"
    text += "".join(f"#3 caf\\xe9,{each}\n" for each in cells.split())
    (tmp_path / "mine.csv").write_text(text)
    load(page, text.encode(), "Loaded mine.csv")
    wanted = load_rows(tmp_path / "mine.csv", TWICE, [review.id])
    assert [each[0][-1] for each in shown(page)] == [*"11111222"]
    assert load_rows(download(page, "Save").path(), TWICE) == wanted


def test_another_order_is_no_slip_and_a_new_row_goes_on_with_the_thing_in_hand(page, tmp_path):
    review = replace(editing.reviews()[0], rows=editing.rows([("pick_pen", 0, 8, "done")]))
    (tmp_path / "labels.html").write_bytes(label_page(TWO_THINGS, [review], {}, tmp_path / "l.csv"))
    page.goto((tmp_path / "labels.html").as_uri())
    for time_s in (12, 16):
        scrub(page, time_s)
        press(page, "Add a row that ends here")
    assert [each[0] for each in shown(page)] == ["pick_pen", "place_pen", "pick_cup"]
    assert "no row completes" not in page.locator("#rows").inner_text()
