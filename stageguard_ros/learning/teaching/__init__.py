"""Teachers, and the checking and storing of their explanations. Only `local` imports torch."""
