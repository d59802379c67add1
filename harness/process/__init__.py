"""Starts and supervises child processes, for solutions and agents."""
