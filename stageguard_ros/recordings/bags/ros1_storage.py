"""ROS 1 bags, whole or cut short."""

import io
import struct
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.recordings.bags.blocks import Block, BlockStorage, Layout
from stageguard_ros.recordings.bags.compression import decompress_prefix
from stageguard_ros.recordings.bags.storage import ROS1, Contents, Record, Topic

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\x02", b"\x05", b"\x06", b"\x07"


class Ros1Storage(BlockStorage):
    """The library needs the index, which a killed recorder never wrote. It also keeps an entry for
    each message, and unpacks a chunk anew for each if the topics were written one after another.
    """

    def contents(self) -> Contents:
        silent = Contents(dict.fromkeys(self._layout.topics.values(), 0))
        return Contents.of([silent, super().contents()])

    def _open(self, stream: BinaryIO) -> Layout | None:
        if stream.read(len(_MAGIC)) != _MAGIC:
            raise StageGuardError(f"{self._path} is not a ROS 1 bag; copy it again")
        try:
            return _index(stream, self._path.stat().st_size)
        except (EOFError, KeyError, ValueError, struct.error):
            stream.seek(len(_MAGIC))
            return None

    def _scan(self, stream: BinaryIO, topics: dict[int, Topic]) -> Iterator[tuple[int, Record]]:
        for offset, header, data in _walk(stream, self._path.stat().st_size):
            if header[b"op"] == _CONNECTION:
                topics.setdefault(_number(header[b"conn"]), _topic(header[b"topic"], _fields(data)))
            elif header[b"op"] == _MESSAGE:
                topic = topics[_number(header[b"conn"])]
                yield offset, Record(topic, _time_ns(header[b"time"]), data)
        raise EOFError  # Only a file with no index is read to its end.


def _index(stream: BinaryIO, size: int) -> Layout:
    (bag, _), layout = _record(stream, size), Layout()
    if not 0 < (offset := _number(bag[b"index_pos"])) <= size:
        raise EOFError
    stream.seek(offset)
    for _ in range(_number(bag[b"conn_count"]) + _number(bag[b"chunk_count"])):
        header, data = _record(stream, size)
        if header[b"op"] == _CONNECTION:
            layout.topics[_number(header[b"conn"])] = _topic(header[b"topic"], _fields(data))
        elif header[b"op"] == _CHUNK_INFO:
            counts = Counter[Topic]()
            for number, count in struct.iter_unpack("<II", data):
                counts[layout.topics[number]] += count
            times_ns = _time_ns(header[b"start_time"]), _time_ns(header[b"end_time"])
            layout.blocks.append(Block(min(_number(header[b"chunk_pos"]), size), *times_ns, counts))
    return layout


def _number(field: bytes) -> int:
    return int.from_bytes(field, "little")


def _time_ns(field: bytes) -> int:
    return _number(field[:4]) * NS_PER_S + _number(field[4:])


def _topic(name: bytes, connection: dict[bytes, bytes]) -> Topic:
    kind = connection[b"type"].decode().replace("/", "/msg/")
    definition = connection.get(b"message_definition", b"").decode(errors="replace")
    return Topic(name.decode(), kind, ROS1, definition)


def _sized(stream: BinaryIO, limit: int) -> tuple[bytes, bool]:
    """A block that follows its length, and whether all of it was there."""
    prefix = stream.read(4)
    length = _number(prefix)
    data = stream.read(min(length, limit))
    return data, len(prefix) == 4 and len(data) == length


def _fields(data: bytes) -> dict[bytes, bytes]:
    stream, fields = io.BytesIO(data), {}
    while (field := _sized(stream, len(data)))[1]:
        name, _, value = field[0].partition(b"=")
        fields[name] = value
    return fields


def _record(stream: BinaryIO, size: int) -> tuple[dict[bytes, bytes], bytes]:
    (header, _), (data, whole) = _sized(stream, size), _sized(stream, size)
    if not whole:
        raise EOFError
    return _fields(header), data


def _walk(stream: BinaryIO, size: int) -> Iterator[tuple[int, dict[bytes, bytes], bytes]]:
    while (block := _sized(stream, size))[1]:
        offset, header = stream.tell() - len(block[0]) - 4, _fields(block[0])
        data, whole = _sized(stream, size)
        if header[b"op"] == _CHUNK:
            codec = header[b"compression"].decode()
            if not data and codec != "none":  # An open chunk's length is not yet filled in.
                data = stream.read()
            records = decompress_prefix(codec, data)
            for _, its_header, its_data in _walk(io.BytesIO(records), len(records)):
                yield offset, its_header, its_data
            if len(records) != _number(header[b"size"]):
                raise EOFError
        elif not whole:
            raise EOFError
        else:
            yield offset, header, data
