"""Draws scenes on a pygame surface, or as text. Nothing here needs a display."""
