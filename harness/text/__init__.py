"""Text for people: shortening, suggestions, numbers, tables and progress."""
