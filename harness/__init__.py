"""Trains solutions, referees their games and stores the results."""
