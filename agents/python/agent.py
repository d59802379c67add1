"""An agent to copy: it goes for the nearest apple, and keeps out of pockets that are too small for it.

It reads a state and prints a move, until the game is over. Anything else that it has to say belongs on stderr.
"""

import json
import sys

Cell = tuple[int, int]

STEPS = {"up": (0, -1), "right": (1, 0), "down": (0, 1), "left": (-1, 0)}


class State:
    def __init__(self, first_line: str) -> None:
        facts = json.loads(first_line) if first_line.startswith("{") else read_raw_board()
        self.is_running = facts["outcome"] == "running"
        self.width, self.height, self.heading = int(facts["width"]), int(facts["height"]), STEPS[facts["dir"]]
        self.head, self.apples = facts["snake"][0], facts["apples"]
        self.snake = {(x, y) for x, y in facts["snake"]}

    def is_free(self, cell: Cell) -> bool:
        """The tail counts as taken: following it is safe on the stages, but deadly on the tasks."""
        return 0 <= cell[0] < self.width and 0 <= cell[1] < self.height and cell not in self.snake


def read_raw_board() -> dict:
    lines = []
    while (line := input()) != "STATE_END":
        lines.append(line)
    rows = [line.strip("|") for line in lines if line.startswith("|")]

    def cells(letter: str) -> list[Cell]:
        return [(x, y) for y, row in enumerate(rows) if letter in row for x, each in enumerate(row) if each == letter]

    facts = dict(line.split(":") for line in lines if ":" in line)
    return {**facts, "snake": cells("@") + cells("o"), "apples": cells("*")}


def room(state: State, start: Cell, enough: int) -> int:
    """How many free cells can be reached from `start`, counting no further than `enough`."""
    seen, edge = {start}, [start]
    while edge and len(seen) < enough:
        x, y = edge.pop()
        for dx, dy in STEPS.values():
            if (cell := (x + dx, y + dy)) not in seen and state.is_free(cell):
                seen.add(cell)
                edge.append(cell)
    return min(len(seen), enough)


def choose(state: State) -> str:
    (x, y), (dx, dy) = state.head, state.heading
    targets = {"straight": (x + dx, y + dy), "left": (x + dy, y - dx), "right": (x - dy, y + dx)}

    def distance(move: str) -> int:
        return min(abs(targets[move][0] - ax) + abs(targets[move][1] - ay) for ax, ay in state.apples)

    best, most_room, enough = "straight", 0, len(state.snake)
    for move in sorted(targets, key=distance):
        if most_room < enough and state.is_free(targets[move]):
            found = room(state, targets[move], enough)
            if found > most_room:
                best, most_room = move, found
    return best


if __name__ == "__main__":
    while (line := sys.stdin.readline()) and (state := State(line)).is_running:
        print(choose(state), flush=True)  # without the flush, the game never gets the answer
