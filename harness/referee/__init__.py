"""TRUSTED: a run's loop, its grading, and the handle on the solution's process. It never imports a solution."""
