"""Rewards are generated, and the tiers must agree on each: on its fitness, or on its error."""

import random

import pytest

from harness.guest.rewards.compiler.program import Program
from harness.guest.rewards.dependencies import Dependencies
from harness.guest.rewards.refusal import Refusal
from harness.guest.rewards.traces import Excerpts
from harness.tasks.classic import CLASSIC
from tests.reward_support import module_of, plain, trace_of

# Only operations whose results IEEE 754 fixes, so that the tiers must agree to the last bit. N is a number, B a test,
# P a pair and S some statements.
LEAVES = {
    "N": """a | b | a | b | env.steps | len(env.snake) | env.head[0] | env.food[1] | env.snake[0][1] | env.direction
        | ate_food | is_alive | 0 | 1 | -3 | 7 | 0.1 | -2.5 | 1e-3 | env.width | SCALE | np.float32(0.3) | np.int64(2)
        | getattr(env, 'kept', 0.5) | config()['k']""",
    "B": "ate_food | is_alive | ate_food is True | hasattr(env, 'kept') | hasattr(env, 'score') | env.steps % 3",
    "P": "env.head | env.food | env.snake[-1] | MOVES[env.direction] | (1, 2)",
    "S": "a = {N} | b = {N} | a += {N} | b -= {N} | a, b = {P} | env.kept = {N}",
}
BRANCHES = {
    "N": """({N} + {N}) | ({N} - {N}) | ({N} * {N}) | ({N} / {N}) | ({N} // {N}) | ({N} % {N}) | (-{N}) | abs({N})
        | (int({N}) ** 2) | (2 ** min(env.direction - 1, int({N}))) | min({N}, {N}) | max({N}, {N}, {N})
        | int({N}) | float({N}) | round({N}) | round({N}, 2) | math.floor({N}) | math.sqrt(abs({N})) | np.sqrt(abs({N}))
        | ({N} or {N}) | ({N} and {N}) | ({B}) | {P}[{B}] | np.clip({N}, -1, {N}) | np.sign({N}) | np.maximum({N}, {N})
        | np.float32({N}) | np.linalg.norm(np.array({P}) - {P}) | np.abs(np.subtract({P}, {P})).sum() | np.mean({P})
        | sum(x * y for x, y in env.snake if x > {N}) | max(i - {N} for i in range(env.direction + 1))
        | [{N}, {N}, {N}][env.steps % 3 - 1] | len(list(env.snake)[env.direction - 2 : env.head[0] - 5])
        | {{0: {N}, 2: 1.5}}.get(env.direction, {N}) | ({N} if {B} else {N}) | helper({N}, {B})
        | sorted([{N}, {N}, {N}])[1] | sum([{N}, {N}, 0.1]) | [x * 2 for x, y in env.snake if y != {N}][-1]
        | len({{{P}, {P}}})""",
    "B": """({N} < {N}) | ({N} == {N}) | ({N} >= {N} > {N}) | (not {B}) | ({B} and {B}) | ({B} or {B}) | ({P} == {P})
        | ({P} in env.snake) | ({P} not in list(env.snake)[2:]) | isinstance({N}, int) | isinstance({N}, float)
        | ({N} in (0, 1.0, 7)) | any(x == {N} for x in {P}) | (type({N}) is float) | ({P} < {P})""",
    "P": "({P} if {B} else {P}) | (env.head[0] + 1, env.food[1] - env.direction) | tuple(x // 2 for x in {P})",
    "S": """if {B}:{S} | if {B}:{S}\\nelse:{S} | if {B}: return {N} | for i in range(env.direction):{S}
        | try:{S}\\nexcept (ZeroDivisionError, TypeError):{S} | if hasattr(env, 'kept') and {B}: del env.kept
        | for i in (1, 2):\\n    if {B}: break\\n    b += i\\nelse:{S} | for a in {P}:{S}""",
}
TOP = """
SCALE = 1.25
MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0))
def config():
    return {"k": 4}
def helper(x, flag):
    if flag:
        return x
    return 3
"""


def generate(rng, symbol, depth):
    class Parts:
        def __getitem__(self, part):
            text = generate(rng, part, depth - 1)
            return "\n    " + text.replace("\n", "\n    ") if part == "S" else text

    forms = (BRANCHES if depth > 0 and rng.random() < 0.75 else LEAVES)[symbol]
    return rng.choice(forms.split("|")).strip().replace("\\n", "\n").format_map(Parts())


def check_generated_reward(seed):
    """Tells whether compiled code gave some genome's fitness."""
    rng = random.Random(seed)
    statements = [generate(rng, "S", 2) for _ in range(rng.randrange(4))]
    body = "\n".join(["a, b = 1, 0.5", *statements, f"return a + {generate(rng, 'N', 3)}"])
    reward = module_of(body, TOP).calculate_reward
    trace = Excerpts(trace_of()).openings(range(3, 12), 25)
    try:
        program = Program(reward, CLASSIC, Dependencies(reward, {reward.__code__.co_filename}), seed % 2 == 0)
    except Refusal as refusal:
        assert "beyond the compiler" not in refusal.reason, body
        return False
    fitness, handed_back = program.fitness(trace, 3)
    for genome in {0, 1, 2} - handed_back.keys():
        assert fitness[genome] == plain(reward, Excerpts(trace).between(3 * genome, 3 * genome + 3))[0], body
    return len(handed_back) < 3


@pytest.mark.filterwarnings("ignore")
def test_the_tiers_agree_on_generated_rewards():
    assert sum(map(check_generated_reward, range(80))) > 50
