"""From labelled demonstrations to a bundle."""
