"""Where Battlesnake puts the snakes and the first food."""

from itertools import product
from random import Random

from arena.rules.battlesnake import add_food
from arena.rules.board import Board, Snake, cells_but
from arena.rules.rulesets import ArenaRules
from harness.game.rules import Cell

START_LENGTH = 3
_SMALL, _MEDIUM = 7, 11  # sides of a square board
_FIXED_SPOTS = 8


def start(rules: ArenaRules, snakes: int, random: Random) -> Board:
    side = rules.width if rules.width == rules.height else None
    if side and side >= _SMALL and snakes <= _FIXED_SPOTS:
        spots = _corners_and_sides(side, random)
    elif side and side >= _MEDIUM:
        spots = _quadrants(side, random)
    elif side and side < _SMALL and snakes > _FIXED_SPOTS:
        spots = []
    else:
        spots = [(x, y) for x, y in cells_but(rules, [_centre(rules)]) if (x + y) % 2 == 0]
        random.shuffle(spots)
    if len(spots) < snakes:
        raise ValueError(f"{snakes} snakes do not fit a {rules.width} x {rules.height} board")
    board = Board(tuple(Snake((spot,) * START_LENGTH) for spot in spots[:snakes]))
    if rules.constricts:
        return board
    if not side or side < _SMALL:
        return add_food(rules, board, snakes, random)
    food: list[Cell] = []
    if side >= _MEDIUM or snakes <= 4:
        for snake in board.snakes:
            if choices := [cell for cell in _outward_diagonals(rules, snake.head) if cell not in food]:
                food.append(random.choice(choices))
    return board._replace(food=(*food, _centre(rules)))


def _centre(rules: ArenaRules) -> Cell:
    return (rules.width - 1) // 2, (rules.height - 1) // 2


def _corners_and_sides(side: int, random: Random) -> list[Cell]:
    low, middle, high = 1, (side - 1) // 2, side - 2
    corners = [(low, low), (low, high), (high, low), (high, high)]
    sides = [(low, middle), (middle, low), (middle, high), (high, middle)]
    return [spot for group in random.sample([corners, sides], 2) for spot in random.sample(group, len(group))]


def _quadrants(side: int, random: Random) -> list[Cell]:
    half = side // 2
    near = (half // 3, max(half // 3 + 2, half - half // 3 - 1))  # apart, so that no first food falls on one
    far = tuple(side - 1 - offset for offset in near)
    quadrants = [random.sample(list(product(xs, ys)), 4) for xs, ys in product((near, far), repeat=2)]
    first = random.randrange(4)
    return [quadrants[(first + place) % 4][place // 4] for place in range(16)]


def _outward_diagonals(rules: ArenaRules, head: Cell) -> list[Cell]:
    centre, corners = _centre(rules), product((0, rules.width - 1), (0, rules.height - 1))
    outward = [
        (head[0] + dx, head[1] + dy)
        for dx, dy in product((-1, 1), repeat=2)
        if dx * (head[0] - centre[0]) > 0 or dy * (head[1] - centre[1]) > 0
    ]
    return sorted(set(outward) - {centre, *corners})
