"""From a trained student to a calibrated bundle."""
