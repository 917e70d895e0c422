"""Drives a tracker with verdicts that the test dictates."""

from stageguard_ros.core.events import Prediction, Verdict
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.core.tracking.tracker import Tracker
from support.scripted import PLAN, ns


class Driver:
    def __init__(self, task=PLAN, **settings):
        self.tracker = Tracker(task, MonitorSettings(**settings), Thresholds())
        self.time_s = 0.0
        self.events = []

    def see(self, *done, times=1, moving=True, progress=0.0, **readings):
        """Make decisions 0.2 s apart, and return their events as text."""
        for _ in range(times):
            verdicts = {index: Verdict(done[index], progress) for index in self.tracker.questions()}
            self.tracker.observe(ns(self.time_s), Prediction(verdicts, moving), readings)
            self.time_s += 0.2
        return self.new()

    def new(self):
        events = self.tracker.take_transitions()
        self.events += events
        return [f"{event.kind.value} {event.leaf}" for event in events]

    @property
    def state(self):
        return self.tracker.status().state
