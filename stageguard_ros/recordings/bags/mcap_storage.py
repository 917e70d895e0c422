"""MCAP files, whole or cut short."""

import io
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Message, Schema
from mcap.summary import Summary

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings.bags.blocks import BlockStorage
from stageguard_ros.recordings.bags.compression import decompress_prefix
from stageguard_ros.recordings.bags.storage import Contents, Record, Topic, cut_short

_MAGIC = b"\x89MCAP0\r\n"
_RECORD_HEADER = struct.Struct("<BQ")


def _topic(channel: Channel, schema: Schema | None) -> Topic:
    kind, definition = (schema.name, schema.data.decode(errors="replace")) if schema else ("", "")
    return Topic(channel.topic, kind, channel.message_encoding, definition)


class McapStorage(BlockStorage):
    def contents(self) -> Contents:
        summary = self._summary()
        if not summary or not summary.statistics or not summary.statistics.channel_message_counts:
            return super().contents()
        counts, statistics = Counter[Topic](), summary.statistics
        for number, channel in summary.channels.items():
            topic = _topic(channel, summary.schemas.get(channel.schema_id))
            counts[topic] += statistics.channel_message_counts.get(number, 0)
        return Contents(counts, statistics.message_start_time, statistics.message_end_time)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        if not self._summary():
            yield from super().records(topics)
            return
        with self._path.open("rb") as stream:
            try:
                messages = SeekingReader(stream, validate_crcs=True).iter_messages(list(topics))
                known: dict[int, Topic] = {}
                for schema, channel, message in messages:
                    if channel.id not in known:
                        known[channel.id] = _topic(channel, schema)
                    yield Record(known[channel.id], message.log_time, message.data)
            except Exception:  # Each decompressor has errors of its own.
                self._warn(cut_short(self._path))

    def _summary(self) -> Summary | None:
        """The index, if there is a usable one. Without it the library sorts the file in memory."""
        with self._path.open("rb") as stream:
            if stream.read(len(_MAGIC)) != _MAGIC:
                raise StageGuardError(f"{self._path} is not an MCAP file; copy it again")
            stream.seek(-len(_MAGIC), io.SEEK_END)
            if stream.read() != _MAGIC:
                return None
            stream.seek(0)
            try:
                summary = SeekingReader(stream).get_summary()
            except Exception:
                return None
        return summary if summary and summary.chunk_indexes and summary.channels else None

    def _open(self, stream: BinaryIO) -> None:
        stream.seek(len(_MAGIC))

    def _scan(self, stream: BinaryIO, topics: dict[int, Topic]) -> Iterator[tuple[int, Record]]:
        """The library would drop the whole of a chunk that is cut short."""
        schemas: dict[int, Schema] = {}
        for offset, opcode, body in _walk(stream, self._path.stat().st_size):
            data = ReadDataStream(io.BytesIO(body))
            if opcode == Opcode.SCHEMA:
                schema = Schema.read(data)
                schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(data)
                topics.setdefault(channel.id, _topic(channel, schemas.get(channel.schema_id)))
            elif opcode == Opcode.MESSAGE:
                message = Message.read(data, len(body))
                yield offset, Record(topics[message.channel_id], message.log_time, message.data)
            elif opcode == Opcode.FOOTER:
                return
        raise EOFError


def _walk(stream: BinaryIO, size: int, nested: bool = False) -> Iterator[tuple[int, int, bytes]]:
    while len(header := stream.read(_RECORD_HEADER.size)) == _RECORD_HEADER.size:
        opcode, length = _RECORD_HEADER.unpack(header)
        offset = stream.tell() - len(header)
        body = stream.read(min(length, size))
        if opcode == Opcode.CHUNK and not nested:
            # Start and end time, size and CRC; then the codec's name, and the data's length.
            (name_length,) = struct.unpack_from("<I", body, 28)
            codec = body[32 : 32 + name_length].decode()
            records = decompress_prefix(codec, body[40 + name_length :])
            for _, its_opcode, its_body in _walk(io.BytesIO(records), len(records), nested=True):
                yield offset, its_opcode, its_body
        elif len(body) == length:
            yield offset, opcode, body
