"""Audits the episodes that have no stored result yet."""

import logging
from collections.abc import Sequence

from tqdm import tqdm

from stageguard_ros.audit.auditor import Failure, Job
from stageguard_ros.audit.local_pool import audit_locally
from stageguard_ros.audit.store import Store
from stageguard_ros.recordings.catalogue import Entry

_log = logging.getLogger(__name__)


def audit_all(
    job: Job, entries: Sequence[Entry], store: Store, workers: int = 0, ray_address: str = ""
) -> dict[int | str, Failure]:
    """Fills the store, and returns the failures. Those are not stored, so a rerun retries them."""
    todo = [entry for entry in entries if store.load(entry) is None]
    if done := len(entries) - len(todo):
        _log.info("%d of %d episodes are already audited", done, len(entries))
    failures, judged_s = {}, {}
    with tqdm(
        total=len(entries), initial=done, desc="Auditing", unit="episode", miniters=0, mininterval=1
    ) as bar:

        def tick(entry: Entry, time_s: float) -> None:
            judged_s[entry.id] = time_s
            bar.set_postfix_str(f"{sum(judged_s.values()):.0f} s judged", refresh=False)
            bar.update(0)

        if ray_address:
            from stageguard_ros.audit.ray_pool import audit_on_ray

            outcomes = audit_on_ray(job, todo, ray_address)
        else:
            outcomes = audit_locally(job, todo, workers, tick)
        for entry, outcome in outcomes:
            if isinstance(outcome, Failure):
                failures[entry.id] = outcome
            else:
                store.save(entry, outcome)
            bar.update()
    return failures
