"""Checks stored runs: against their own files, by replaying their champions, and by training them again."""
