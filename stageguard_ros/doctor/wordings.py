"""Checks that the student can read each stage of a plan."""

from collections.abc import Iterator

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.wording.resolver import Resolver
from stageguard_ros.doctor.findings import Finding, Level
from stageguard_ros.runtime.bundle import Bundle


def check_wordings(bundle: Bundle, choice: str) -> Iterator[Finding]:
    """An unreadable stage fails, since the plan loads but can never finish."""
    try:
        task = Resolver(bundle.manifest.tasks).read(bundle.task(choice))
    except StageGuardError as error:
        yield Finding("task", Level.FAIL, str(error))
        return
    remarked = [stage for stage in task.leaves if stage.remark]
    for stage in remarked:
        yield Finding("wording", Level.FAIL if stage.unreadable else Level.OK, stage.remark)
    if not remarked:
        yield Finding("wording", Level.OK, f"each stage of '{task.name}' is in learned words")
