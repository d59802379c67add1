"""The tasks, a file each: rules plus an observation."""
