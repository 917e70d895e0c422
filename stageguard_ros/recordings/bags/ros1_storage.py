"""ROS 1 bags, whole or cut short."""

import io
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from typing import BinaryIO

from rosbags.rosbag1 import Reader, ReaderError

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.recordings.bags.compression import decompress_prefix
from stageguard_ros.recordings.bags.storage import (
    Contents,
    Record,
    Storage,
    Topic,
    count,
    cut_short,
)

ENCODING = "ros1"

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"


class Ros1Storage(Storage):
    def contents(self) -> Contents:
        try:
            with Reader(self._path) as reader:
                counts = Counter[Topic]()
                for each in reader.connections:
                    counts[Topic(each.topic, each.msgtype, ENCODING)] += each.msgcount
                return Contents(counts, reader.start_time, reader.end_time)
        except ReaderError:
            return count(self._scan())

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        reader = Reader(self._path)
        try:
            reader.open()
        except ReaderError:
            yield from (record for record in self._scan() if record.topic.name in topics)
            return
        try:
            # To the library an empty list of connections means all of them.
            if wanted := [each for each in reader.connections if each.topic in topics]:
                for each, received_ns, data in reader.messages(wanted):
                    topic = Topic(each.topic, each.msgtype, ENCODING, each.msgdef.data)
                    yield Record(topic, received_ns, data)
        except Exception:  # Each decompressor has errors of its own.
            self._warn(cut_short(self._path))
        finally:
            reader.close()

    def _scan(self) -> Iterator[Record]:
        """Read in file order. The library needs the index, which a killed recorder never wrote."""
        topics: dict[bytes, Topic] = {}
        with self._path.open("rb") as stream:
            if stream.read(len(_MAGIC)) != _MAGIC:
                raise StageGuardError(f"{self._path} is not a ROS 1 bag; copy it again")
            try:
                for header, data in _walk(stream, self._path.stat().st_size):
                    if header[b"op"] == _CONNECTION:
                        topics[header[b"conn"]] = _topic(header[b"topic"], _fields(data))
                    elif header[b"op"] == _MESSAGE:
                        seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                        yield Record(
                            topics[header[b"conn"]], seconds * NS_PER_S + nanoseconds, data
                        )
            except Exception:
                pass
        self._warn(cut_short(self._path))


def _topic(name: bytes, connection: dict[bytes, bytes]) -> Topic:
    kind = connection[b"type"].decode().replace("/", "/msg/")
    definition = connection.get(b"message_definition", b"").decode(errors="replace")
    return Topic(name.decode(), kind, ENCODING, definition)


def _sized(stream: BinaryIO, limit: int) -> tuple[bytes, bool]:
    """A block that follows its length, and whether all of it was there."""
    prefix = stream.read(4)
    length = int.from_bytes(prefix, "little")
    data = stream.read(min(length, limit))
    return data, len(prefix) == 4 and len(data) == length


def _fields(data: bytes) -> dict[bytes, bytes]:
    stream, fields = io.BytesIO(data), {}
    while (field := _sized(stream, len(data)))[1]:
        name, _, value = field[0].partition(b"=")
        fields[name] = value
    return fields


def _walk(stream: BinaryIO, size: int) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    while (block := _sized(stream, size))[1]:
        header = _fields(block[0])
        data, whole = _sized(stream, size)
        if header[b"op"] == _CHUNK:
            codec = header[b"compression"].decode()
            if not data and codec != "none":  # An open chunk's length is not yet filled in.
                data = stream.read()
            records = decompress_prefix(codec, data)
            yield from _walk(io.BytesIO(records), len(records))
        elif whole:
            yield header, data
