"""The error that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class StageGuardError(Exception):
    """A problem with the user's input or set-up. The message names the cause and the fix."""


class TransientError(StageGuardError):
    """Input that gets no verdict, but that is no cause for `blind` if it passes at once."""


@contextmanager
def located(where: object, most: int | None = None) -> Iterator[None]:
    """Say where an error raised inside the block arose: a file, a line, a camera.

    With `most`, its message is kept `brief`.
    """
    try:
        yield
    except StageGuardError as error:
        message = brief(str(error), most) if most else error
        raise StageGuardError(f"{where}: {message}") from error


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for an error message, cut short when there are many."""
    items = [str(name) for name in names]
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest if items else "none"


def brief(message: str, most: int = 1000) -> str:
    """Without its middle, if it quotes so much that the cause and the fix would be lost."""
    half = most // 2
    return message if len(message) <= most else f"{message[:half]} ... {message[-half:]}"
