"""A question, the file that holds questions, and the protocol by which they are answered."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np
from PIL import Image

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.samples import Pixels
from stageguard_ros.files.json_lines import read_lines
from stageguard_ros.files.stored import from_stored
from stageguard_ros.qa.families import FAMILIES
from stageguard_ros.recordings.selection import LONE_CAMERA

QUESTIONS_VERSION = 1
LETTERS = ascii_uppercase
TRAIN, TEST = "train", "test"
OPENING, CLOSING = "<ANSWER>", "</ANSWER>"


_ANSWER = re.compile(rf"{OPENING}\s*([A-Z])\s*{CLOSING}")


@dataclass(frozen=True)
class Record:
    """Each of `images` shows the cameras side by side, as wide as `camera_widths` says."""

    id: str
    task_type: str
    task_id: str
    episode_id: str
    recording_id: str
    split: str
    camera: str
    frame_indices: list[int]
    times_s: list[float]
    images: list[str]
    camera_widths: dict[str, int]
    question: str
    topic: str
    choices: list[str]
    answer: str

    @property
    def letters(self) -> str:
        return LETTERS[: len(self.choices)]

    @property
    def right(self) -> int:
        return LETTERS.index(self.answer)

    def body(self) -> str:
        """It may hold the user's text."""
        return "\n".join([self.question, *map("{}. {}".format, self.letters, self.choices)])

    def request(self) -> str:
        return f"\nEnd with the letter of your choice, as {as_reply('X')}."

    def prompt(self) -> str:
        return self.body() + self.request()

    def pictures(self, folder: Path) -> list[Image.Image]:
        try:
            return [
                Image.open(folder / name, formats=["JPEG"]).convert("RGB") for name in self.images
            ]
        except OSError as error:
            raise StageGuardError(
                f"an image of question {self.id} cannot be read ({error}); keep the folder of "
                "frames beside the questions, or run `qa build` again"
            ) from error

    def views(self, picture: Image.Image, cameras: Sequence[str]) -> list[Pixels]:
        """One picture taken apart, in the order of `cameras`."""
        edges = np.cumsum([*self.camera_widths.values()])[:-1]
        parts = dict(zip(self.camera_widths, np.split(np.asarray(picture), edges, 1), strict=True))
        if len(parts) == len(cameras) == 1 and LONE_CAMERA in (*parts, *cameras):
            return [*parts.values()]  # Older bundles and questions name it after a video file.
        if missing := [camera for camera in cameras if camera not in parts]:
            raise StageGuardError(
                f"the student needs the camera {listing(missing)}, but question {self.id} shows "
                f"{listing(parts)}; build the questions with the student's robot file"
            )
        return [parts[camera] for camera in cameras]

    def to_dict(self) -> dict[str, Any]:
        data = {"version": QUESTIONS_VERSION, **vars(self), "source": "rule-derived"}
        choices = data.pop("choices")
        return data | {f"choice_{k}": v for k, v in zip(self.letters, choices, strict=True)}


def as_reply(letter: str) -> str:
    return f"{OPENING}{letter}{CLOSING}"


def parse_answer(reply: str) -> str:
    """The letter in the last answer tag, or nothing."""
    return str([*_ANSWER.findall(reply)][-1]) if _ANSWER.search(reply) else ""


def read_records(path: Path) -> list[Record]:
    return read_lines(path, _parse, "qa build")


def _parse(data: Any, where: str) -> Record:
    data["choices"] = [str(data[key]) for k in LETTERS if (key := f"choice_{k}") in data]
    record = from_stored(data, Record, QUESTIONS_VERSION, where)
    if record.task_type not in FAMILIES or record.answer not in [*record.letters]:
        raise ValueError("its task_type or answer is unknown")
    if not 0 < len(record.images) <= 3 or min(record.camera_widths.values()) < 1:
        raise ValueError("it must have one to three images")
    # The images may be sent to an endpoint, so a file of questions cannot name just any picture.
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in record.images):
        raise ValueError("an image lies outside the folder")
    return record


def as_chat(record: Record) -> dict[str, Any]:
    """The layout that TRL's supervised trainer reads."""
    shown = [*({"type": "image"} for _ in record.images), {"type": "text", "text": record.prompt()}]
    said = [{"type": "text", "text": as_reply(record.answer)}]
    messages = [{"role": "user", "content": shown}, {"role": "assistant", "content": said}]
    chat = {"id": record.id, "images": record.images, "messages": messages}
    return {"version": QUESTIONS_VERSION, **chat}
