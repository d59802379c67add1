"""Finding, reading and checking solution files, and the contracts that they follow."""
