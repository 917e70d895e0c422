"""Running the monitor over recordings."""
