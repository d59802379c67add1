"""Agents: external programs that play over stdin and stdout. docs/agents.md has the protocol."""
