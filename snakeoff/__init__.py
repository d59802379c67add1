"""Grades training algorithms that LLMs write. What this module exports is the public Python API."""

from snakeoff.api import leaderboard, load_history, load_runs
from snakeoff.siblings import claim_siblings

claim_siblings()

__all__ = ["leaderboard", "load_history", "load_runs"]
