"""The served page and its server, on loopback."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from functools import partial
from http.client import HTTPConnection
from queue import Queue

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.labels_file import load_rows
from stageguard_ros.files.yaml_files import load_task
from stageguard_ros.labelling.server import MAX_REQUEST_BYTES, LabelServer
from stageguard_ros.labelling.working_file import WorkingFile
from support import editing, example, sliding
from support.browser import download, press, warns_on_leaving
from support.editing import PROPOSAL, TASK, listed, note, row, shown, times

expect = pytest.importorskip("playwright.sync_api").expect

LATER = [("pick", 0, 9, "done"), ("place", 9, 15, "failed"), ("pick", 9, 15, "undone")]


@pytest.fixture
def server(tmp_path):
    """Each request for proposals waits in `asked` until the test answers it."""

    def repropose(checked):
        server.asked.put((checked, answer := Future()))
        return answer.result(60)

    file = WorkingFile(tmp_path / "labels.csv", TASK, editing.reviews(), {})
    file.start(repropose, resume=False)
    with LabelServer() as server:
        server.asked, server.file = Queue(), file
        thread = threading.Thread(target=server.serve, args=(file, repropose))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def served(page, server):
    page.context.set_offline(False)
    page.goto(server.url)
    press(page, "9")
    return page


def save(page, expected="Saved to labels.csv"):
    press(page, "Save")
    expect(note(page)).to_contain_text(expected)


def test_the_command_saves_in_place_ends_on_ctrl_c_and_resumes(page, tmp_path):
    def session(visit):
        command = [sys.executable, "-m", "stageguard_ros", "label", tmp_path / "data", "--json"]
        command += ["--task", tmp_path / "task.yaml", "--out", out, "--serve"]
        hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=example.ROOT, preexec_fn=hear_ctrl_c, **pipes) as child:
            try:
                page.goto(json.loads(child.stdout.readline())["url"])
                visit()
            finally:
                child.send_signal(signal.SIGINT)
            assert ("Traceback" in child.stderr.read(), child.wait()) == (False, 0)

    def correct():
        page.get_by_role("button", name="1").click()
        row(page, 0).get_by_label("end").fill("1.25")
        save(page)
        press(page, "Propose again")
        expect(note(page)).to_contain_text("changed: 2 of 2")

    def look():
        page.get_by_role("button", name="1").click()
        assert shown(page)[0] == ("halfway", 0, 1.25, "done")
        assert "1 of 3 checked" in note(page).inner_text()

    sliding.write(tmp_path)
    out = tmp_path / "new" / "labels.csv"
    page.context.set_offline(False)
    session(correct)
    assert load_rows(out, load_task(tmp_path / "task.yaml"))["1"][0].source == "corrected"
    session(look)
    assert list(out.parent.iterdir()) == [out]
    row(page, 0).get_by_label("end").fill("1.5")
    save(page, "Not saved: the server does not answer")
    assert ",1.5," in download(page, "Download a copy").path().read_text()


def test_a_tab_does_not_write_over_another_tabs_save_and_keeps_its_own_changes(served, server):
    other = served.context.new_page()
    other.goto(server.url)
    press(other, "2")
    row(other, 0).get_by_label("end").fill("6")
    save(other)
    assert not warns_on_leaving(other)
    theirs = times(server.file.path)
    row(served, 0).get_by_label("end").fill("7")
    save(served, "Not saved: labels.csv was changed elsewhere")
    assert (times(server.file.path), warns_on_leaving(served)) == (theirs, True)
    served.reload()
    save(served)
    assert [its[0][2] for its in times(server.file.path).values()] == [7, 26, 6]


def test_an_edit_on_disk_is_neither_written_over_nor_hidden(served, server):
    path = server.file.path
    row(served, 0).get_by_label("end").fill("7")
    path.write_text(mine := "episode;stage;start;end;notes\n9;pick;0;5,5;keep this\n")
    save(served, "changed elsewhere")
    path.write_text(mine + "9;lift;6;7")
    served.reload()
    assert "line 3: task 't' has no stage 'lift'" in served.locator("body").inner_text()
    path.write_text(mine)
    served.reload()
    assert "The file has other changes to 9" in note(served).inner_text()
    press(served, "Undo")
    press(served, "9 \u2713")
    assert shown(served) == [("pick", 0, 5.5, "done")]
    save(served, "No rows: stuck, 2")
    assert [copy.read_text() for copy in path.parent.glob("labels.csv.*.bak")] == [mine]


def test_new_proposals_spare_what_was_touched_meanwhile_and_can_be_undone(served, server):
    served.keyboard.press("c")
    press(served, "Propose again")
    checked, answer = server.asked.get(timeout=60)
    assert checked == {"9": editing.rows(PROPOSAL, "checked")}
    press(served, "2")
    row(served, 2).get_by_label("end").fill("21")
    save(served)
    answer.set_result(dict.fromkeys(("2", "9", "stuck"), editing.rows(LATER)))
    expect(note(served)).to_contain_text("changed: 1 of 1")
    before = times(server.file.path)
    save(served)
    assert times(server.file.path) == before | {"stuck": LATER}
    press(served, "Undo")
    save(served)
    assert times(server.file.path) == before


def test_new_proposals_set_the_order_and_a_failure_changes_nothing(served, server):
    served.keyboard.press("c")
    press(served, "Propose again")
    server.asked.get(timeout=60)[1].set_exception(StageGuardError("check two episodes first"))
    expect(note(served)).to_contain_text("Nothing was proposed: check two episodes first")
    assert listed(served) == ["9 \u2713", "stuck ?", "2"]
    press(served, "Propose again")
    server.asked.get(timeout=60)[1].set_result(dict.fromkeys(("2", "stuck"), editing.rows(LATER)))
    expect(note(served)).to_contain_text("changed: 2 of 2")
    save(served)
    served.reload()
    assert listed(served) == ["9 \u2713", "2", "stuck"]
    assert list(times(server.file.path)) == ["9", "2", "stuck"]


def test_only_the_pages_own_valid_requests_are_answered(server):
    def status(method, path, body=None, **headers):
        with closing(HTTPConnection(*server.server_address)) as connection:
            connection.request(method, path, body, headers)
            return connection.getresponse().status

    own, before = server.url.rstrip("/"), server.file.path.read_bytes()
    renamed, good = f"site.test:{server.server_port}", sliding.HEADER + "9,pick,0,1\n"
    assert server.server_address[0] == "127.0.0.1"
    assert [status("GET", path) for path in ("/", "/labels.csv")] == [200, 404]
    assert status("GET", "/", Host=renamed) == status("GET", "/", Origin="null") == 403
    for headers in ({}, {"Origin": "null"}, {"Origin": f"http://{renamed}", "Host": renamed}):
        assert status("POST", "/save", good, **headers) == 403
    post = partial(status, "POST", "/save", Origin=own)
    assert post(good) == 412
    assert post(**{"Content-Length": MAX_REQUEST_BYTES + 1}) == 413
    for faulty in ("", good + "9,pick,0.5,2", good + "9,place,1,212", good + "9,lift,1,2"):
        assert post(faulty) == 422
    assert server.file.path.read_bytes() == before


def test_resuming_keeps_corrections_takes_given_labels_and_proposes_the_rest(tmp_path):
    def propose(checked):
        asked.append(list(checked))
        return {"2": editing.rows(LATER)}

    saved = "9,pick,0,3,,corrected\nstuck,pick,0,4,,rule-derived\nelsewhere,pick,0,1,,mine\n"
    (path := tmp_path / "labels.csv").write_text("episode,stage,start,end,outcome,source\n" + saved)
    *given, blank = editing.reviews()
    asked, reviews = [], [*(replace(each, given=True) for each in given), replace(blank, rows=[])]
    WorkingFile(path, TASK, reviews, {}).start(propose, resume=True)
    ends = {name: its[0][2] for name, its in times(path).items()}
    assert (ends, asked) == ({"9": 3, "stuck": 26, "2": 9, "elsewhere": 1}, [["9", "stuck"]])


def test_a_port_in_use_and_a_faulty_file_are_refused_before_any_work(cli, server, tmp_path):
    label = partial(cli, "label", "absent", "--task", example.TASK, "--out", "mine.csv")
    assert "give another --port" in label("--serve", "--port", server.server_port).err
    assert "add --serve" in label("--port", server.server_port).err
    (tmp_path / "mine.csv").write_text("notes")
    assert "mine.csv: has no header" in label("--serve").err
    assert (tmp_path / "mine.csv").read_text() == "notes"
