"""Monte Carlo tree search, jitted."""
