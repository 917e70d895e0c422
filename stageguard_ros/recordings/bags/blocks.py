"""Reads a file of records in order of time, a block at a time.

A converter may write one topic after another. Only the blocks whose times overlap are in memory.
"""

import heapq
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import BinaryIO

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings.bags.storage import Contents, Record, Storage, Topic, cut_short

_BLOCK_BYTES = 1 << 20
_RECORD_BYTES = 200  # What Python spends on one, beside its data.


@dataclass
class Block:
    """The records that follow `offset` in the file."""

    offset: int
    start_ns: int
    end_ns: int
    counts: Counter[Topic] = field(default_factory=Counter)


@dataclass
class Layout:
    blocks: list[Block] = field(default_factory=list)
    topics: dict[int, Topic] = field(default_factory=dict)  # By their numbers in the file.


class BlockStorage(Storage):
    def contents(self) -> Contents:
        return Contents.of(Contents(b.counts, b.start_ns, b.end_ns) for b in self._layout.blocks)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        wanted = [b for b in self._layout.blocks if any(t.name in topics for t in b.counts)]
        # Records of one time keep the order that they have in the file.
        waiting: list[tuple[int, int, int, Record]] = []
        with self._path.open("rb") as stream:
            for block in sorted(wanted, key=lambda block: block.start_ns):
                while waiting and waiting[0][:2] < (block.start_ns, block.offset):
                    yield heapq.heappop(waiting)[-1]
                stream.seek(block.offset)
                records = islice(self._whole(stream, self._layout.topics), block.counts.total())
                for place, (_, record) in enumerate(records):
                    if record.topic.name in topics:
                        heapq.heappush(waiting, (record.received_ns, block.offset, place, record))
        while waiting:
            yield heapq.heappop(waiting)[-1]

    @abstractmethod
    def _open(self, stream: BinaryIO) -> Layout | None:
        """What the file's index says. Without one, it leaves `stream` at the first record."""

    @abstractmethod
    def _scan(self, stream: BinaryIO, topics: dict[int, Topic]) -> Iterator[tuple[int, Record]]:
        """In file order, each with its own or its chunk's offset. Raises where the file breaks off.

        It adds the topics that it meets to `topics`.
        """

    @cached_property
    def _layout(self) -> Layout:
        with self._path.open("rb") as stream:
            return self._open(stream) or self._survey(stream)

    def _survey(self, stream: BinaryIO) -> Layout:
        layout, size, last_offset = Layout(), _BLOCK_BYTES, -1
        for offset, record in self._whole(stream, layout.topics):
            time_ns = record.received_ns
            if size >= _BLOCK_BYTES and offset != last_offset:
                layout.blocks.append(Block(offset, time_ns, time_ns))
                size = 0
            block = layout.blocks[-1]
            block.start_ns, block.end_ns = min(block.start_ns, time_ns), max(block.end_ns, time_ns)
            block.counts[record.topic] += 1
            size, last_offset = size + len(record.data) + _RECORD_BYTES, offset
        return layout

    def _whole(self, stream: BinaryIO, topics: dict[int, Topic]) -> Iterator[tuple[int, Record]]:
        try:
            yield from self._scan(stream, topics)
        except StageGuardError:  # A decompressor is not installed.
            raise
        except Exception:  # Each decompressor has errors of its own.
            self._warn(cut_short(self._path))
