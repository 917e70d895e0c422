"""The parts of a chat message, with users' text kept from being read as markup."""

from typing import Any


def inert(text: str) -> str:
    """A server would read "<image>" and its like as control tokens. This is JSON's escape."""
    return text.replace("<", "\\u003c")


def text_part(text: str, markup: str = "") -> dict[str, Any]:
    return {"type": "text", "text": inert(text) + markup}


def image_part(jpeg_base64: str) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{jpeg_base64}"}}
