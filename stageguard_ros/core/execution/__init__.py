"""What a skill switcher makes of transitions."""
