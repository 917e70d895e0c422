"""Audits the episodes that have no stored result yet."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy

from stageguard_ros.audit.auditor import Failure, Job
from stageguard_ros.audit.local_pool import audit_locally
from stageguard_ros.audit.store import Store
from stageguard_ros.audit.time_left import TimeLeft, length_s
from stageguard_ros.files.progress import progress
from stageguard_ros.recordings.catalogue import Entry

_LINE = "{desc}: {n_fmt} of {total_fmt} episodes in {elapsed}{postfix}"
_REFRESH_S = 1.0

_log = logging.getLogger(__name__)


def audit_all(
    job: Job, entries: Sequence[Entry], store: Store, workers: int = 0, ray_address: str = ""
) -> dict[int | str, Failure]:
    """Fills the store, and returns the failures. Those are not stored, so a rerun retries them."""
    todo = [entry for entry in entries if store.load(entry) is None]
    if done := len(entries) - len(todo):
        _log.info("%d of %d episodes are already audited", done, len(entries))
    failures, left, estimated_s = {}, TimeLeft(), 0.0
    with ExitStack() as stack:
        look = {"desc": "Auditing", "bar_format": _LINE + " |{bar:20}|", "mininterval": _REFRESH_S}
        bar = progress(None, _LINE, total=len(entries), initial=done, miniters=0, **look)
        stack.enter_context(bar)
        # On the side, as a compressed bag must be unpacked to tell its length.
        reader = ThreadPoolExecutor(1)
        stack.callback(reader.shutdown, cancel_futures=True)
        lengths = {entry.id: reader.submit(length_s, deepcopy(entry.episode)) for entry in todo}

        def tick(entry: Entry, judged_s: float) -> None:
            nonlocal estimated_s
            left.hear(entry.id, judged_s, now_s := time.monotonic())
            is_due = now_s >= estimated_s + _REFRESH_S and lengths[todo[-1].id].done()
            if is_due and (left_s := left.estimate_s({n: f.result() for n, f in lengths.items()})):
                bar.set_postfix_str(f"with {bar.format_interval(left_s)} left", refresh=False)
                estimated_s = now_s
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
                tick(entry, outcome.duration_s)
            left.end(entry.id)
            bar.update()
        bar.set_postfix_str("", refresh=False)
    return failures
