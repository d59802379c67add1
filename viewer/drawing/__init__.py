"""Scenes as pixels, on any pygame surface. Nothing here needs a display."""
