"""Recovers the code from a file that was pasted from a chat."""
