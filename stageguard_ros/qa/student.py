"""A trained student as the one who answers."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.perception.multiple_choice import choose, question_view
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.samples import Floats, Frame
from stageguard_ros.qa.records import Record, as_reply

_FRAMES_REMEMBERED = 4096


class StudentRespondent:
    def __init__(self, student: Student, folder: Path) -> None:
        self._student = student
        self._folder = folder
        self._known: dict[str, Floats] = {}

    def reply(self, record: Record) -> str:
        student = self._student
        if len(self._known) > _FRAMES_REMEMBERED:
            self._known.clear()
        for name, picture in zip(record.images, record.pictures(self._folder), strict=True):
            if name not in self._known:
                images = record.views(picture, student.spec.cameras)
                views = [student.prepare(Frame("", 0, image.copy)) for image in images]
                try:
                    self._known[name] = student.encode(np.stack(views))
                except StageGuardError as error:
                    return f"Cannot tell: {error}"
        view = question_view([self._known[name] for name in record.images], student.spec)
        return as_reply(record.letters[choose(student.judge, view, record.topic, record.choices)])
