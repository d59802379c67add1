"""From a trace to fitness, in the solution's process."""
