"""Proposed labels: by rule, from a few labelled runs, or from a monitor."""
