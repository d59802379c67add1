"""Battlesnake's HTTP API, version 1."""
