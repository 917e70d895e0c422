"""Running a trained student: bundles and back ends. Imports no torch."""
