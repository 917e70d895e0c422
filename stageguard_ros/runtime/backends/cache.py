"""Files that are slow to make and safe to delete."""

import hashlib
import logging
import re
from pathlib import Path

from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.files.cache import result_key
from stageguard_ros.files.folders import cache_folder
from stageguard_ros.runtime.bundle import Bundle

_DIGEST_BYTES = 32

_log = logging.getLogger(__name__)


def cache_path(bundle: Bundle, graph: str, variant: str, suffix: str) -> Path:
    """`variant` names all that the file depends on besides the graph and the back ends' code."""
    files, checksums = bundle.manifest.graphs[graph], bundle.manifest.checksums
    key = result_key(checksums[files.onnx], checksums[files.weights], code=Path(__file__).parent)
    name = re.sub(r"[^\w.]+", "-", f"{graph} {key} {variant}")
    return cache_folder() / "engines" / (name + suffix)


def read_intact(path: Path) -> bytes | None:
    """TensorRT may crash on a damaged engine, so each file ends with its own checksum."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[:-_DIGEST_BYTES]
    return content if hashlib.sha256(content).digest() == stored[-_DIGEST_BYTES:] else None


def store(path: Path, content: bytes) -> None:
    """The caller has the content, so a read-only or full cache costs only the next start's time."""
    try:
        write_bytes(path, content + hashlib.sha256(content).digest())
    except OSError as error:
        _log.warning("Each start will take longer, as nothing is cached: %s", error)
