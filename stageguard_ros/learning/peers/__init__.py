"""Our own small versions of three published ways to judge progress, to set beside the student."""
