"""The `stageguard` command."""
