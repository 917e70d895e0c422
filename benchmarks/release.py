"""The first release's code and shipped student, to measure against. It needs the git history."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RELEASE = "1256516"
ROOT = Path(__file__).resolve().parents[1]

_PARTS = "stageguard_ros benchmarks models examples msg package.xml"


def is_available() -> bool:
    command = "git", "cat-file", "-e", RELEASE
    return not subprocess.run(command, cwd=ROOT, capture_output=True).returncode


@contextmanager
def checked_out() -> Iterator[Path]:
    if not is_available():
        sys.exit(f"this clone lacks commit {RELEASE}; run git fetch --unshallow")
    with tempfile.TemporaryDirectory(prefix="stageguard-") as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, *_PARTS.split()], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        yield Path(folder)


def stageguard_in(source: Path, *arguments: object) -> list[str]:
    """The command line that runs `stageguard` from the checkout at `source`."""
    start = f"import sys; sys.path[0] = {str(source)!r}; from stageguard_ros.cli.main import main"
    return [sys.executable, "-c", f"{start}; sys.exit(main())", *map(str, arguments)]
