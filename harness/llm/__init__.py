"""The chat client, and asking a model for a solution."""
