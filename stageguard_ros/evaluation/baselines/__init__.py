"""What a user could run instead of the student."""
