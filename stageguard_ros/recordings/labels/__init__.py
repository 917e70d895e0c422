"""Labels from a file, or from inside the recordings."""
