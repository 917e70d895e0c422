"""A real node on a feed, with a consumer that goes by event ids."""

import re
import shutil
import time
from typing import Any

from benchmarks.footage import EXAMPLE, first_advance_s, moments
from benchmarks.live import faulty_node
from benchmarks.live.feed import Feed
from benchmarks.live.peer import Peer
from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.srv import StartEpisode


class Stand:
    """The node runs a copy of the bundle, which a fault may spoil."""

    def __init__(
        self, peer: Peer, bundle: Bundle, size: tuple[int, int], hz: float, **parameters: object
    ) -> None:
        self.peer, self.bundle = peer, bundle
        self.model = shutil.copytree(bundle.folder, peer.folder / "model")
        self.feed = Feed(peer.node, moments(EXAMPLE, bundle, size), first_advance_s(EXAMPLE), hz)
        self.true_advances = 0
        self.results: list[Any] = []  # The future of each goal's.
        self._parameters = {"model": self.model, **self.feed.parameters, **parameters}
        self.order("")
        self.start()

    def start(self) -> None:
        self.process = self.peer.start_monitor(False, faulty_node.__name__, **self._parameters)

    def order(self, misbehaviour: str) -> None:
        (self.peer.folder / faulty_node.STUCK).unlink(missing_ok=True)
        write_bytes(self.peer.folder / faulty_node.ORDERS, misbehaviour.encode())

    def hang(self) -> None:
        self.order("hang")
        self.peer.until((self.peer.folder / faulty_node.STUCK).exists)

    def watch(self) -> Any:
        """Opens a goal on the first stage, and returns the future of its result."""
        self.results.append(self.peer.watch(self.first_stage).get_result_async())
        return self.results[-1]

    @property
    def first_stage(self) -> str:
        return self.bundle.task().leaves[0].name

    def shows(self, pattern: str) -> float:
        """Wait until a new diagnostic matches. Returns how long that took."""
        diagnostics, started_s = self.peer.diagnostics, time.monotonic()
        diagnostics.clear()
        self.peer.until(lambda: any(re.search(pattern, str(each.status)) for each in diagnostics))
        return time.monotonic() - started_s

    def recover(self) -> None:
        """End any fault, and wait for decisions on the first stage."""
        peer = self.peer
        self.feed.mend()
        self.order("")
        self.feed.done = False
        peer.until(lambda: self.feed.has_arrived)
        peer.progress.clear()
        peer.until(lambda: peer.progress)
        if "restarted" in peer.progress[-1].reason:
            assert peer.call(StartEpisode, "start_episode").success
        peer.until(lambda: sum(p.decided and not p.stage_index for p in peer.progress) >= 3)

    def complete(self) -> None:
        """Really do the first stage, and wait for its advance."""
        assert self.advances == self.true_advances, "a false advance"
        self.true_advances += 1
        self.feed.done = True
        self.peer.until(lambda: self.advances == self.true_advances)

    @property
    def events(self) -> list[Any]:
        """Each id once. A repeat must be the very same message."""
        first: dict[str, Any] = {}
        for event in self.peer.transitions:
            assert first.setdefault(event.id, event) == event, f"{event.id} has two meanings"
        return list(first.values())

    @property
    def advances(self) -> int:
        return len({event.id for event in self.peer.transitions if event.kind == "advance"})

    def check(self) -> None:
        sequences = sorted(event.sequence for event in self.events)
        assert sequences == [*range(1, len(sequences) + 1)], "an event was lost or doubled"
        assert self.advances == self.true_advances, "a false advance"
        assert all(result.done() for result in self.results), "a goal got no result"
        assert self.process.poll() is None, self.peer.log
        assert not re.search("Traceback|a callback failed", self.peer.log), self.peer.log
