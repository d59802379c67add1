"""Everything that picks moves in the arena."""
