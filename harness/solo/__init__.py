"""One snake on a board: `play`, the stages, and the tournament's model."""
