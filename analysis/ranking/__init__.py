"""Finds the runs to compare, and ranks solutions and models."""
