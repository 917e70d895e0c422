"""Cutting whole episodes into local process units, and proposing labels from them."""
