"""Trains solutions, referees their games and stores the results."""

import os

# A solution's spawned workers find us through a link. Numba files its cache by path, so they would compile anew.
__path__ = [os.path.realpath(folder) for folder in __path__]
