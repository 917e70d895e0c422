"""Metrics, calibration, baselines, and probes for shortcuts."""
