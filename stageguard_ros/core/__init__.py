"""The monitor itself. It needs NumPy and nothing else."""
