"""Players that plan their moves: `search` and `cycle`."""
