"""A partial evaluator that compiles a reward's source into machine code that replays a trace.

The reward is run once, on abstract values. What is static (constants, the config, `hasattr` probes) is folded by
Python itself, and what depends on the game leaves LLVM instructions behind. Those follow Python's rules, and where they
cannot, a guard deoptimises: the genome goes back to the plain replay.
"""
