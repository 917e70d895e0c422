"""The student in PyTorch."""
