"""From a reward's source to machine code that replays a trace.

The reward is run once, on stand-ins. What is known by then (constants, the config, `hasattr` probes) is worked out by
Python itself, and what depends on the game leaves LLVM instructions behind. Those follow Python's rules, and where they
cannot, they hand the genome back to the plain replay.
"""
