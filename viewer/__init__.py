"""The pygame and terminal views."""
