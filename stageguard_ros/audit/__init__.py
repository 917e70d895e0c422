"""Running the monitor over recordings, and scoring it."""
