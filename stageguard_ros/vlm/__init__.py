"""Clients of whole vision-language models, local and remote."""
