"""rosbag2's sqlite3 files."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings.bags.storage import (
    Contents,
    Record,
    Storage,
    Topic,
    count,
    cut_short,
)


def _definitions(database: sqlite3.Connection) -> dict[str, str]:
    query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
    try:
        return dict(database.execute(query).fetchall())
    except sqlite3.Error:  # Humble's files have no such table.
        return {}


class SqliteStorage(Storage):
    def contents(self) -> Contents:
        with closing(self._connect()) as database:
            topics = self._topics(database)
            found = count(self._rows(database, topics, "''"))
        return Contents.of([Contents(dict.fromkeys(topics.values(), 0)), found])

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        with closing(self._connect()) as database:
            wanted = {n: t for n, t in self._topics(database).items() if t.name in topics}
            yield from self._rows(database, wanted, "data")

    def _connect(self) -> sqlite3.Connection:
        # A killed recorder leaves its last messages in a write-ahead log, which `immutable`
        # would ignore. Without a log, `immutable` is what lets a read-only folder open.
        has_log = self._path.with_name(f"{self._path.name}-wal").exists()
        options = "mode=ro" if has_log else "immutable=1"
        return sqlite3.connect(f"{self._path.resolve().as_uri()}?{options}", uri=True)

    def _topics(self, database: sqlite3.Connection) -> dict[int, Topic]:
        try:
            # Otherwise SQLite refuses a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema=ON")
            rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
            texts = _definitions(database)
            return {n: Topic(name, kind, form, texts.get(kind, "")) for n, name, kind, form in rows}
        except sqlite3.Error as error:
            raise StageGuardError(
                f"{self._path} is not a readable rosbag2 database ({error}); copy it again"
            ) from error

    def _rows(
        self, database: sqlite3.Connection, topics: dict[int, Topic], column: str
    ) -> Iterator[Record]:
        select = f"SELECT topic_id, timestamp, {column} FROM messages"
        select += f" WHERE topic_id IN ({','.join(map(str, topics))})"
        try:
            if self._is_whole(database):
                for number, received_ns, data in database.execute(f"{select} ORDER BY timestamp"):
                    yield Record(topics[number], received_ns, data)
                return
            yield from self._salvage(database, topics, column)
        except sqlite3.Error:
            pass
        self._warn(cut_short(self._path))

    def _is_whole(self, database: sqlite3.Connection) -> bool:
        with self._path.open("rb") as stream:
            pages = int.from_bytes(stream.read(32)[28:], "big")
        (page_size,) = database.execute("PRAGMA page_size").fetchone()
        return bool(pages * page_size <= self._path.stat().st_size)

    def _salvage(
        self, database: sqlite3.Connection, topics: dict[int, Topic], column: str
    ) -> Iterator[Record]:
        """Row by row, since a cursor that reads ahead loses the last whole row to the error."""
        # Asking for the last byte makes a row whose data is cut off fail even when only counted.
        query = f"SELECT id, topic_id, timestamp, {column}, substr(data, -1) FROM messages"
        last = -1
        while row := database.execute(f"{query} WHERE id > {last} ORDER BY id LIMIT 1").fetchone():
            if row[0] <= last:  # The missing part of a page reads as zeros.
                return
            last, number, received_ns, data, _ = row
            if number in topics:
                yield Record(topics[number], received_ns, data)
