"""From sensor samples to a prediction for each stage."""
