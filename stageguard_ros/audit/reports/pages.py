"""The HTML reports: each a single file with its style, script, data and frames inside."""

import base64
import hashlib
import html
import json
from dataclasses import asdict
from functools import cache
from importlib.resources import files

from stageguard_ros.audit.findings import Json
from stageguard_ros.audit.result import Result
from stageguard_ros.core.plan.task import Task


@cache
def asset(name: str, package: str = __package__) -> str:
    return (files(package) / "assets" / name).read_text(encoding="utf-8")


def page(title: str, script: str, data: Json, style: str = "") -> bytes:
    script = asset("common.js") + script
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    policy += f"script-src 'sha256-{digest}'"
    # With no "<" in the data, no name can close its element. The script inserts names as text.
    payload = json.dumps(data, allow_nan=False).replace("<", "\\u003c")
    return f"""\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{html.escape(title)} - StageGuard</title>
<style>{asset("report.css")}{style}</style>
<main><noscript>This page needs JavaScript. The CSV file beside it does not.</noscript></main>
<script type="application/json" id="data">{payload}</script>
<script>{script}</script>
</html>
""".encode(errors="replace")


def episode_page(episode: Json, result: Result, task: Task, rate_hz: float, index: str) -> bytes:
    """`index` is a link back to the list of episodes, or empty."""
    series = [
        [*(round(x, 3) for x in (s.time_s, s.task_progress, s.probability)), s.stage_index, s.state]
        for s in result.statuses
    ]
    data = {
        "episode": episode,
        "task": {"instruction": task.instruction, "stages": [s.name for s in task.leaves]},
        "series": series,
        "stills": [asdict(still) for still in result.stills],
        "rate_hz": rate_hz,
        "index": index,
    }
    return page(str(episode["id"]), asset("episode.js"), data)


def index_page(audit: Json) -> bytes:
    return page(audit["task"]["name"], asset("index.js"), audit)
