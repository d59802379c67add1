"""Several snakes on one board: rules, players, ratings and Battlesnake."""
