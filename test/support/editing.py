"""Proposals at round times, and what a person does with them on the labelling page."""

from pathlib import Path

from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.files.labels_file import MODEL_LABELLED, LabelRow, load_rows
from stageguard_ros.labelling.review import Review
from stageguard_ros.labelling.units import Action, Unit
from stageguard_ros.recordings.catalogue import Entry

TASK = Task("t", "t", tuple(Stage(name, f"{name} it") for name in ("pick", "place", "push")))
PROPOSAL = [("pick", 0, 8, "done"), ("place", 8, 14, "done"), ("push", 14, 20, "done")]


def rows(cells, source=MODEL_LABELLED, doubt=""):
    return [LabelRow(Label(*each[:3], Outcome(each[3])), source, doubt) for each in cells]


def reviews():
    """Their order is neither that of numbers nor that of the alphabet."""
    stuck = rows([("pick", 0, 26, "failed")], doubt="it never looks done")
    units = [Unit("arm", Action.MOVE, 0, 26, None)]
    return [
        Review(Entry(None, Path(), name, None), its, units, ())
        for name, its in ((9, rows(PROPOSAL)), ("stuck", stuck), (2, rows(PROPOSAL)))
    ]


def times(path, task=TASK):
    return {
        name: [(r.label.stage, r.label.start_s, r.label.end_s, r.label.outcome.value) for r in its]
        for name, its in load_rows(path, task).items()
    }


def row(page, number):
    return page.locator("#rows tbody tr").nth(number)


def note(page):
    return page.locator("#note")


def listed(page):
    return page.locator("#episodes button").all_inner_texts()


def shown(page):
    values = "rows => rows.map(row => [...row.querySelectorAll('select, input')].map(c => c.value))"
    cells = page.locator("#rows tbody tr").evaluate_all(values)
    return [(stage, float(start), float(end), outcome) for stage, start, end, outcome in cells]


def scrub(page, time_s):
    page.locator("#scrubber").fill(str(time_s))


def drag(page, from_s, to_s, lane=None):
    def place(time_s):
        scrub(page, time_s)
        return page.locator("#chart").bounding_box()["x"] + float(cursor.get_attribute("x1"))

    cursor = page.locator("#cursor")
    start, end = place(from_s), place(to_s)
    top = (lane or page.locator(".handle").first).bounding_box()["y"] + 8
    page.mouse.move(start, top)
    page.mouse.down()
    page.mouse.move(end, top, steps=3)
    page.mouse.up()
