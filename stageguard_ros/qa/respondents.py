"""Who answers process questions: a trained student, a local VLM or an endpoint."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stageguard_ros.audit.stills import jpeg_base64
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.perception.multiple_choice import choose, question_view
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.samples import Floats, Frame
from stageguard_ros.qa.records import OPENING, Record, as_reply
from stageguard_ros.vlm.messages import image_part, text_part

if TYPE_CHECKING:
    from stageguard_ros.vlm.endpoint import Endpoint
    from stageguard_ros.vlm.local import LocalVlm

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
                    self._known[name] = student.encode(np.stack(views)).tokens
                except StageGuardError as error:
                    return f"Cannot tell: {error}"
        view = question_view([self._known[name] for name in record.images], student.spec)
        return as_reply(record.letters[choose(student.judge, view, record.topic, record.choices)])


class LocalRespondent:
    """A small VLM seldom keeps to the protocol, so the tag is opened for it, and it must go on
    with one of the letters."""

    def __init__(self, vlm: LocalVlm, folder: Path) -> None:
        self._vlm = vlm
        self._folder = folder

    def reply(self, record: Record) -> str:
        self._vlm.begin([*record.pictures(self._folder), record.body()], record.request())
        opening = self._vlm.tokenizer.encode(f" {OPENING}", add_special_tokens=False)
        return as_reply(record.letters[self._vlm.choose(opening, record.letters)])


class EndpointRespondent:
    def __init__(self, endpoint: Endpoint, folder: Path) -> None:
        self._endpoint = endpoint
        self._folder = folder

    def reply(self, record: Record) -> str:
        pictures = map(np.asarray, record.pictures(self._folder))
        content = [image_part(jpeg_base64(each, max(each.shape), 92)) for each in pictures]
        content.append(text_part(record.body(), record.request()))
        return self._endpoint.complete([{"role": "user", "content": content}])
