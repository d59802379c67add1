"""UNTRUSTED: all that runs in a solution's process. No other package imports it."""
