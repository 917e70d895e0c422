"""Plans, where one stands in them, and what labels say happened."""
