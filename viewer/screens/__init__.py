"""Outputs for a show: a window, a terminal or a file."""
