"""Decompression that gives up what it can of a stream that is cut short."""

import bz2
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stageguard_ros.files.atomic import writing
from stageguard_ros.recordings.libraries import require

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_PURPOSE = "reading a compressed bag"


def decompress_prefix(codec: str, data: bytes) -> bytes:
    if codec == "zstd":
        return bytes(
            require("zstandard", _PURPOSE).ZstdDecompressor().decompressobj().decompress(data)
        )
    if codec == "lz4":
        return bytes(require("lz4.frame", _PURPOSE).LZ4FrameDecompressor().decompress(data))
    if codec == "bz2":
        return bz2.BZ2Decompressor().decompress(data)
    return data


def unwrap_message(data: bytes) -> bytes:
    """Undo rosbag2's compression by message. No CDR message starts with zstd's magic number."""
    return decompress_prefix("zstd", data) if data.startswith(_ZSTD_MAGIC) else data


@contextmanager
def unwrapped_file(path: Path) -> Iterator[Path]:
    """Undo rosbag2's compression by file, into a temporary one: readers need to seek."""
    if path.suffix != ".zstd":
        yield path
        return
    zstandard = require("zstandard", _PURPOSE)
    with tempfile.TemporaryDirectory(prefix="stageguard-") as folder:
        plain = Path(folder) / path.stem
        # What was written before an error is read as a file cut short.
        with writing(plain), path.open("rb") as source, plain.open("wb") as target:
            reader = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)
            with suppress(zstandard.ZstdError):
                shutil.copyfileobj(reader, target)
        yield plain
