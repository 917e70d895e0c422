"""Counts for the metrics, from a run's events and the simulator's truth."""

from dataclasses import replace

import numpy as np

from benchmarks.simulation.causes import count_causes
from benchmarks.simulation.faults import Fault
from benchmarks.simulation.history import History
from benchmarks.simulation.rig import CONTROL_HZ
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Event, Label, Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.evaluation import metrics

TOLERANCE_S = 0.5


def count(history: History, task: Task) -> metrics.Counts:
    history = without_falls(history)
    truth, events = Truth(task, history.labels(task)), history.events
    wrong, failed = metrics.wrong_advances(truth, events, TOLERANCE_S), []
    for each in history.attempts:
        attempt = Label(each.stage, each.start_s, each.end_s or each.start_s)
        during = [e.stage for e in wrong if attempt.start_s <= e.time_s <= attempt.end_s]
        # An attempt has failed if a fault spoiled it, or if it got an advance while not done.
        failed += [attempt] if each.fault or each.stage in during else []
    counts = metrics.count_events(truth, events, TOLERANCE_S, failed)
    counts.update(metrics.count_decisions(truth, history.beliefs))
    counts.update(count_causes(history, history.causes))
    is_alarmed = any(_is_false_alarm(history, truth, event) for event in events)
    counts.update(runs=1, succeeded=int(history.succeeded), false_alarm=int(is_alarmed))
    return counts


def without_falls(history: History) -> History:
    """A thing that is let go over its target, and lands there, was not dropped."""
    rows, longest = np.array(history.holds), round(TOLERANCE_S * CONTROL_HZ)
    arrives = rows[1:] & ~rows[:-1]
    for step, stage in np.argwhere(arrives[:, :-1] & arrives[:, 1:]):
        falling = rows[max(0, step - longest) : step + 1, stage]
        falling[:] = np.maximum.accumulate(falling)
    return replace(history, holds=rows.tolist())


def _is_false_alarm(history: History, truth: Truth, event: Event) -> bool:
    if event.kind is Kind.REGRESS:
        near_s = event.time_s - metrics.REGRESS_TOLERANCE_S, event.time_s + TOLERANCE_S
        return False not in truth.states(event.stage, *near_s)
    if event.kind is Kind.STALL:  # With its skill over and its stage not done, a robot is stuck.
        return truth.is_done(event.stage, event.time_s)
    return event.kind is Kind.BLIND and all(kind != Fault.COVERED for _, kind in history.struck)
