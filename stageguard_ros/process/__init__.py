"""Questions about a robot's process, in the twelve families of RoboProcessBench."""
