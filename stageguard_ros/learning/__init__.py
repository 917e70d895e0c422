"""Training and exporting a student. The only package that imports torch."""
