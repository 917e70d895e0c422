"""Holds a monitor's updates until the caller comes for them."""

from collections.abc import Callable
from queue import SimpleQueue

from stageguard_ros.core import events
from stageguard_ros.embedding.results import Transition, transition_of


class Mailbox:
    """Any thread may fill `outbox`, and one thread reads it."""

    def __init__(self) -> None:
        self.outbox = SimpleQueue[events.Update | None]()
        self._transitions: list[Transition] = []
        self._latest: events.Update

    def latest(self) -> events.Update:
        while not self.outbox.empty():
            self._keep(self.outbox.get())
        return self._latest

    def take(self) -> tuple[Transition, ...]:
        """The transitions up to the last `latest`, each of them once."""
        taken, self._transitions = tuple(self._transitions), []
        return taken

    def take_before(self, is_command: Callable[[events.Status], bool]) -> tuple[Transition, ...]:
        """The transitions from before a command, whose own update is in the outbox."""
        while (update := self.outbox.get_nowait()) and not is_command(update.status):
            self._keep(update)
        earlier = self.take()
        self._keep(update)
        return earlier

    def _keep(self, update: events.Update | None) -> None:
        if update:
            self._latest = update
            self._transitions += map(transition_of, update.transitions)
