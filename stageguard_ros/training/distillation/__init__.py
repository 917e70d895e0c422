"""Teachers, and the rationales that they give."""
