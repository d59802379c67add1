"""How a game starts, what a round does, and who wins."""
