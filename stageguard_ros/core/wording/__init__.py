"""From the words of a stage to the instruction that a student has learned."""
