"""Grades training algorithms that LLMs write. What this module exports is the public Python API."""

from snakeoff.siblings import claim_siblings

claim_siblings()

__all__: list[str] = []
