"""The solution's process: its channel, its limits and its confinement."""
