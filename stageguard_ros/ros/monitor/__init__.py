"""The parts of the monitor node."""
