"""Other vision-language models as the ones who answer process questions."""

from __future__ import annotations

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stageguard_ros.qa.records import OPENING, Record, as_reply
from stageguard_ros.vlm.messages import image_part, text_part

if TYPE_CHECKING:
    from stageguard_ros.vlm.endpoint import Endpoint
    from stageguard_ros.vlm.local import LocalVlm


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
        content: list[dict[str, Any]] = []
        for picture in record.pictures(self._folder):
            picture.save(jpeg := io.BytesIO(), "JPEG", quality=92)
            content.append(image_part(base64.b64encode(jpeg.getvalue()).decode()))
        content.append(text_part(record.body(), record.request()))
        return self._endpoint.complete([{"role": "user", "content": content}])
