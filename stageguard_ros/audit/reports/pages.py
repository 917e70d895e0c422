"""The HTML reports: each a single file with its style, script, data and frames inside."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files

from stageguard_ros.audit.auditor import Job
from stageguard_ros.audit.findings import Json
from stageguard_ros.audit.reports.comparison_text import wording
from stageguard_ros.audit.result import Result
from stageguard_ros.audit.store import REPORT
from stageguard_ros.files.outcomes_file import OUTCOMES_VERSION
from stageguard_ros.files.text import legible, legible_data


@dataclass(frozen=True)
class Feedback:
    """A browser keeps marks under the `audit`'s identity, and saves them under `names`."""

    audit: str
    names: Mapping[int | str, str]

    def about(self, episodes: Iterable[Json]) -> Json:
        names = [self.names[episode["id"]] for episode in episodes]
        return {"audit": self.audit, "names": names, "version": OUTCOMES_VERSION}


@cache
def asset(name: str, package: str = __package__) -> str:
    return (files(package) / "assets" / name).read_text(encoding="utf-8")


def page(title: str, script: str, data: Json, style: str = "", is_served: bool = False) -> bytes:
    """Only a page that `is_served` may make requests, and only to its own server."""
    script = asset("common.js") + asset("keeping.js") + script
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    policy += f"script-src 'sha256-{digest}'" + "; connect-src 'self'" * is_served
    # With no "<" in the data, no name can close its element. The script inserts names as text.
    payload = json.dumps(legible_data(data), allow_nan=False).replace("<", "\\u003c")
    return f"""\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<link rel="icon" href="data:,">
<title>{html.escape(legible(title))} - StageGuard</title>
<style>{asset("report.css")}{style}</style>
<main><noscript>This page needs JavaScript. The CSV file beside it does not.</noscript></main>
<script type="application/json" id="data">{payload}</script>
<script>{script}</script>
</html>
""".encode()


def episode_page(episode: Json, result: Result, job: Job, index: str, feedback: Feedback) -> bytes:
    """`index` is a link back to the list of episodes, or empty."""
    task = job.task
    series = [
        [*(round(x, 3) for x in (s.time_s, s.task_progress, s.probability)), s.stage_index, s.state]
        for s in result.statuses
    ]
    data = {
        "episode": episode,
        "task": {"instruction": task.instruction, "stages": [s.name for s in task.leaves]},
        "series": series,
        "stills": [asdict(still) for still in result.stills],
        "done_stills": result.done_stills,
        "rate_hz": job.monitor.rate_hz,
        "index": index,
        "feedback": feedback.about([episode]),
    }
    script = asset("feedback.js") + asset("cause.js") + asset("episode.js")
    return page(str(episode["id"]), script, data)


def index_page(audit: Json, feedback: Feedback, comparison: str) -> bytes:
    data = audit | {"feedback": feedback.about(audit["episodes"]), "comparison": comparison}
    return page(audit["task"]["name"], asset("feedback.js") + asset("index.js"), data)


def comparison_page(comparison: Json) -> bytes:
    data = comparison | {"words": wording(comparison), "index": REPORT}
    title = " or ".join(group["name"] for group in comparison["groups"])
    return page(title, asset("compare.js"), data, asset("compare.css"))
