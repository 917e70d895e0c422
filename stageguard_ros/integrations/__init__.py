"""Wrappers for other frameworks. Each imports only `api` and its framework."""
