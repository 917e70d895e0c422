import re
from dataclasses import fields
from textwrap import dedent

import pytest

from stageguard_ros.cli.main import build_parser
from stageguard_ros.core.robot import Robot
from stageguard_ros.files.yaml_files import load_robot, parse_task
from stageguard_ros.ros.executor.settings import ExecutorSettings
from stageguard_ros.ros.settings import SCHEMAS
from support.example import ROOT, load_labels

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def parameter_table(schemas):
    rows = ["| Parameter | Default | Values | Meaning |", "|---|---|---|---|"]
    for item in (item for schema in schemas for item in fields(schema)):
        about = item.metadata
        bounds = " to ".join(f"{bound:g}" for bound in about["bounds"] or ())
        values = bounds or ", ".join(about["choices"])
        default = str(item.default).lower()
        rows.append(f"| `{item.name}` | {default} | {values} | {about['description']} |")
    return "\n".join(rows)


@pytest.mark.parametrize(("page", "schemas"), [("node", SCHEMAS), ("executor", [ExecutorSettings])])
def test_the_parameter_table_is_the_schemas(page, schemas):
    table = parameter_table(schemas)
    assert table in (ROOT / "docs" / f"{page}.md").read_text(), table


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
    script = "".join(blocks(page, "bash")).replace("\\\n", " ")
    for command in re.findall(r"^stageguard ([^#\n]*)", script, re.MULTILINE):
        assert build_parser().parse_args(command.split()).run


def shown_part(path):
    """What lies between the file's markers, or else all but its docstring."""
    text = path.read_text()
    if marked := re.search(r"^ *# \[start\]\n(.*?)^ *# \[end\]$", text, re.DOTALL | re.MULTILINE):
        return dedent(marked[1]).strip()
    return re.sub(r'\A""".*?"""', "", text, flags=re.DOTALL).strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_python_block_is_an_example_file(page):
    for before, code in re.findall(r"(?m)^(.*)\n```python\n((?s:.*?))```", page.read_text()):
        named = re.fullmatch(r"<!-- (examples/python/\w+\.py) -->", before)
        assert named, f"no <!-- examples/python/NAME.py --> stands before:\n{code}"
        assert dedent(code).strip() == shown_part(ROOT / named[1])


def test_the_example_files_load(tmp_path):
    task, robot = blocks(ROOT / "docs" / "files.md", "yaml")
    (tmp_path / "robot.yaml").write_text(robot)
    (tmp_path / "labels.csv").write_text(*blocks(ROOT / "docs" / "files.md", "csv"))
    truth = load_labels(tmp_path / "labels.csv", parse_task(task))["run_1"]
    assert [each.kind.value for each in truth.transitions] == [
        "advance",
        "regress",
        *["advance"] * 2,
    ]
    loaded = load_robot(tmp_path / "robot.yaml")
    assert all(vars(loaded).values())
    assert Robot.from_dict(loaded.to_dict()) == loaded


def test_the_example_plan_loads():
    task = parse_task(*blocks(ROOT / "docs" / "plans.md", "yaml"))
    assert (len(task.leaves), task.leaves[-2].name, task.is_linear) == (10, "place_pen#3", False)
