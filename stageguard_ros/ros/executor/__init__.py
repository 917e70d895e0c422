"""Consumers of the monitor: a skill executor, and py_trees behaviours."""
