"""What can be shown: a tournament, one player's games, or a replay."""
