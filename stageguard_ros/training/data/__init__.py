"""Training examples and their targets."""
