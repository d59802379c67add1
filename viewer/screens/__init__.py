"""Where a show goes: a window, a terminal or a file."""
