"""Keeps each run's last diagnosis, and the frames that a report needs to show any diagnosis."""

import base64

from stageguard_ros.audit.stills import Stills
from stageguard_ros.core.causes import Cause, Diagnosis
from stageguard_ros.core.events import Update
from stageguard_ros.runtime.done_frames import DoneFrames


class Diagnoses:
    """Give it every update, then call `end_run`. Without `stills` it keeps no frames."""

    def __init__(self, stills: Stills | None, done_frames: DoneFrames) -> None:
        self.last: dict[str, Diagnosis] = {}
        self.done_stills: dict[str, dict[str, str]] = {}
        self._stills = stills
        self._done_frames = done_frames
        self._latest: Update | None = None
        self._moment: Update | None = None  # The one in which the latest diagnosis was made.

    def hear(self, update: Update) -> None:
        if self._latest and self._latest.status.episode_id != update.status.episode_id:
            self.end_run()
        before = self._latest.diagnosis if self._latest else None
        self._latest, diagnosis = update, update.diagnosis
        if diagnosis and not (before and before.time_s == diagnosis.time_s):
            self._moment = update
            # These two are dated anew at each decision, and count only where a run ends.
            if not diagnosis.is_tentative and diagnosis.cause is not Cause.NO_PROGRESS:
                self._keep_moment()
        for event in update.transitions:
            if event.diagnosis:
                self._keep_done(event.diagnosis, update)

    def end_run(self) -> None:
        if (update := self._latest) and update.diagnosis:
            self.last[update.status.episode_id] = update.diagnosis
            self._keep_moment()
            self._keep_done(update.diagnosis, update)
        self._latest = self._moment = None

    def _keep_moment(self) -> None:
        moment, self._moment = self._moment, None
        if self._stills and moment:
            self._stills.offer(moment.status.time_s, moment.frames, at_event=True)

    def _keep_done(self, diagnosis: Diagnosis, update: Update) -> None:
        task = update.checkpoint.task
        jpegs = self._done_frames.get(task.leaves[task.index(diagnosis.stage)].wording)
        if self._stills and jpegs:
            self.done_stills[diagnosis.stage] = {
                camera: base64.b64encode(jpeg).decode() for camera, jpeg in jpegs.items()
            }
