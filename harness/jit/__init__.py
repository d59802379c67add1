"""Numba: the decorators, the cache of compiled code, and vector instructions."""
