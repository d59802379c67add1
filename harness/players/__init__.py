"""Players, which pick moves: policies, baselines, planners, humans and external agents."""
