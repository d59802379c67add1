"""The referee's side of a run. `solution/` and `rewards/` run in the solution's process instead."""
