"""Multiple-choice questions about the process, after RoboProcessBench."""
