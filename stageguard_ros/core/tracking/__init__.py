"""From predictions to transitions."""
