"""The ways to run a bundle's graphs."""
