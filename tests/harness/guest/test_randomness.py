import subprocess
import sys

from tests.support import PROJECT

AS_IN_A_SPAWNED_WORKER = """
import numba, random
numba.njit(lambda: random.random())()

from harness.guest.randomness import Randomness
Randomness(1, []), Randomness(2, [])
draw = numba.njit(lambda seed: (random.seed(seed), random.random())[1])
assert draw(5) == draw(5) != draw(6)
"""


def test_jitted_code_can_still_seed_where_numba_came_first():
    subprocess.run([sys.executable, "-c", AS_IN_A_SPAWNED_WORKER], cwd=PROJECT, check=True)
