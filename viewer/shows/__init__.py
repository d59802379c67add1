"""Shows, the controllers that turn keys and time into scenes: a tournament, one player's games, or a replay."""
