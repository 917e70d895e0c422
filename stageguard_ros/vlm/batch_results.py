"""Output and error files of OpenAI's Batch API and of `vllm run-batch`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.files.stored import DAMAGED
from stageguard_ros.files.text import read_text
from stageguard_ros.vlm.completions import CutReplyError, error_message, reply_in_error, reply_text

_MAX_BYTES = 512 << 20


@dataclass(frozen=True)
class BatchResult:
    """Either `text`, or the `failure` that left the request without any."""

    custom_id: str
    text: str = ""
    model: str = ""
    failure: str = ""


def read_results(path: Path) -> list[BatchResult]:
    """A damaged line is a failure with no id, so a download that broke off gives what it has."""
    results = []
    with located(path):
        for number, line in enumerate(read_text(path, _MAX_BYTES).split("\n"), start=1):
            try:
                results += [_result(json.loads(line))] if line.strip() else []
            except DAMAGED:
                damage = f"line {number} of {path} is damaged; correct it, or download it again"
                results.append(BatchResult("", failure=damage))
        if results and not any(result.custom_id for result in results):
            raise StageGuardError(
                "is not a batch's output; give the file in which each line is a JSON object "
                "with a custom_id and a chat completion under response.body"
            )
    return results


def _result(row: Any) -> BatchResult:
    custom_id = str(row["custom_id"])
    if "body" in row and "response" not in row:
        raise StageGuardError(
            "holds requests, not replies; run it as a batch, and import the batch's output file"
        )
    response = row.get("response") or {}
    body, status = response.get("body") or {}, response.get("status_code", 200)
    try:
        if (error := row.get("error") or body.get("error")) or int(status) != 200:
            if not (text := reply_in_error(error or body)):
                said = error_message(error or body or f"status {status}")
                return BatchResult(custom_id, failure=f"the service said: {said}")
        else:
            text = reply_text(body)
    except CutReplyError as cut:
        return BatchResult(custom_id, failure=str(cut))
    failure = "" if text.strip() else "the reply is empty"
    return BatchResult(custom_id, text, str(body.get("model") or ""), failure)
