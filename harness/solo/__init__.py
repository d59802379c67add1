"""Single-snake games outside training: `play`, the stages and the tournament."""
