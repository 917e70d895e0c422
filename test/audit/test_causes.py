"""Causes in an audit's files and pages."""

import base64
import csv
import io
from dataclasses import replace

import pytest

from stageguard_ros.audit.diagnoses import Diagnoses
from stageguard_ros.audit.findings import findings
from stageguard_ros.audit.reports.text import describe
from stageguard_ros.audit.result import Result
from stageguard_ros.audit.stills import Stills
from stageguard_ros.core.causes import Cause
from stageguard_ros.runtime import monitor_factory
from stageguard_ros.runtime.student import BundleStudent
from support import bags, fleet
from support.browser import press, unfit_for_a_phone
from support.causes import CUP, PICK, PLACE, REGION, Scene, events_of, green_jpeg, with_done_frames
from support.scripted import picture


def audited(updates):
    """The findings, and the times of the stills that were kept for their causes."""
    stills = Stills()
    diagnoses = Diagnoses(stills, {})
    for update in updates:
        diagnoses.hear(update)
    diagnoses.end_run()
    statuses = tuple(update.status for update in updates)
    result = Result(0, statuses, tuple(events_of(updates)), (), (), "", {}, diagnoses.last)
    return findings(result, CUP), [round(still.time_s, 3) for still in stills.all()]


def test_a_run_that_fails_long_after_a_drop_is_dated_at_the_drop():
    scene = Scene()
    found, kept = audited(scene.drop() + scene.play(3))
    (run,), regress = found["runs"], found["transitions"][-1]
    assert (run["cause"], run["cause_text"]) == ("dropped", "The cup was dropped.")
    assert [run["cause_time"]] == [regress["cause_time"]] == kept
    assert run["cause_time"] < 2 < run["end"]
    assert run["cause_region"] == regress["cause_region"] == vars(REGION)


def test_each_run_that_just_ends_has_no_known_cause_and_a_still_of_its_end():
    scene = Scene(repeat=True)
    updates = scene.play(1, PICK)
    scene.time_s += 60
    found, kept = audited(updates + scene.play(2, PICK))
    assert [run["cause"] for run in found["runs"]] == ["cannot_say"] * 2
    assert [run["end"] for run in found["runs"]] == kept


@pytest.mark.parametrize(
    ("outcome", "done", "pixels"),
    [("unknown", (), picture(0) * 0), ("success", (PICK, PLACE), None)],
)
def test_only_a_failed_run_gets_a_cause_though_its_drop_keeps_one(outcome, done, pixels):
    scene = Scene()
    found, _ = audited(scene.drop() + scene.play(2, *done, pixels=pixels))
    assert [(run["outcome"], run["cause"]) for run in found["runs"]] == [(outcome, None)]
    assert [each["cause"] for each in found["transitions"][:2]] == [None, "dropped"]


def test_a_fleets_files_text_and_page_agree_on_its_causes(night, page):
    audit = fleet.summary(night)
    failed = audit["episodes"][0]["runs"][0]
    cause, causes = failed["cause"], audit["summary"]["causes"]
    assert [*causes] == [each.value for each in Cause]
    assert {name: its for name, its in causes.items() if any(its.values())} == {
        cause: {"failed_runs": 1, "events": 2}
    }
    rows = csv.DictReader(io.StringIO((night / "audit.csv").read_text("utf-8-sig")))
    assert [row["cause"] for row in rows] == [cause, "", "", ""]
    assert f"; cause {cause}: {failed['cause_text']}" in describe(audit)
    page.goto((night / "report.html").as_uri())
    name = cause.replace("_", " ").capitalize()
    assert page.locator("#causes td").all_inner_texts() == [name, "1", "2"]


def test_selecting_a_regress_opens_its_cause_with_markup_as_text(night, page):
    regress = fleet.summary(night)["episodes"][2]["transitions"][2]
    page.goto((night / "episodes" / "good.html").as_uri())
    page.locator("#scrubber").fill("2")
    page.locator(".event").nth(2).click()
    assert float(page.locator("#scrubber").input_value()) == regress["cause_time"]
    assert f"Regress of {fleet.MARKUP} at" in page.locator("#cause h2").inner_text()
    page.goto((night / "episodes" / "covered.html").as_uri())
    assert page.locator("#cause").is_hidden()


class PointingAtTheWrist(BundleStudent):
    def judge(self, view, instructions):
        region = replace(REGION, camera="wrist")
        return [replace(each, region=region) for each in super().judge(view, instructions)]


def test_a_failed_runs_page_opens_on_the_region_beside_the_demonstration(
    cli, bundle, page, tmp_path, monkeypatch
):
    monkeypatch.setattr(monitor_factory, "BundleStudent", PointingAtTheWrist)
    bags.write_mcap(tmp_path / "run.mcap", bags.example_messages(until_s=14.6))
    model = with_done_frames(bundle, tmp_path / "model")
    audit = cli("audit", "run.mcap", "--model", model, "--no-explain", "--out", "out", "--json")
    (run,) = audit.json["episodes"][0]["runs"]
    page.goto((tmp_path / "out" / "report.html").as_uri())
    assert float(page.locator("#scrubber").input_value()) == run["cause_time"] < run["end"]
    assert page.locator("#cause .lead").inner_text() == run["cause_text"]
    then, done = page.locator("#cause img").all()
    wrist = page.get_by_alt_text("Camera wrist").first
    assert then.get_attribute("src") == wrist.get_attribute("src")
    assert done.get_attribute("src").endswith(base64.b64encode(green_jpeg()).decode())

    page.locator("#scrubber").fill("2")
    press(page.locator("#runs"), page.locator("#cause .cause").inner_text())
    assert float(page.locator("#scrubber").input_value()) == run["cause_time"]
    assert unfit_for_a_phone(page) == []
    frame, box, beside = page.locator("#cause img, .region").evaluate_all(
        "all => all.map((each) => each.getBoundingClientRect().toJSON())"
    )
    shares = [(box[side] - frame[side]) / frame["width"] for side in ("left", "top", "right")]
    assert (shares, beside["y"]) == (pytest.approx([0.25, 0.5, -0.25], abs=0.01), frame["y"])
