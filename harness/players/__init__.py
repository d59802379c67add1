"""Anything that picks moves, and how it is scored."""
