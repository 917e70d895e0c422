"""`python -m stageguard_ros` is the `stageguard` command."""

import sys

from stageguard_ros.cli.entry import main

if __name__ == "__main__":
    sys.exit(main())
