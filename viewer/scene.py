"""All that one frame shows, as plain data. The window, the recorder and the terminal draw this and know no game."""

from dataclasses import dataclass

from harness.game.rules import Cell

Colour = str  # "#rrggbb"


@dataclass(frozen=True)
class SnakeView:
    cells: tuple[Cell, ...]  # head first
    heading: int
    colour: Colour
    before: tuple[Cell, ...] = ()  # its cells a step ago, if it is to glide from there
    is_dead: bool = False


@dataclass(frozen=True)
class BoardView:
    width: int
    height: int
    snakes: tuple[SnakeView, ...]
    food: tuple[Cell, ...]
    hazards: tuple[Cell, ...] = ()
    wraps: bool = False


@dataclass(frozen=True)
class Tile:
    """A board, with what stands above it."""

    board: BoardView
    name: str
    track: str
    colour: Colour
    food: int
    hunger: float  # from 0 to 1, where it starves or its steps run out
    ending: str = ""  # empty while the game runs
    error: str = ""
    has_won: bool = False
    is_human: bool = False  # it stands out, and is never left out
    prompt: str = ""  # on the board, before the game begins


@dataclass(frozen=True)
class Insight:
    """What the player of an enlarged board sees, and what it makes of that."""

    tile: int
    inputs: tuple[tuple[str, tuple[tuple[str, float], ...]], ...]  # named groups of named values
    outputs: tuple[float, ...] | None  # left, straight, right


@dataclass(frozen=True)
class PanelRow:
    """A line of the standings."""

    rank: int
    name: str
    track: str
    colour: Colour
    wins: int
    mean_food: float | None
    food: int | None = None  # in this round
    rounds: tuple[tuple[int | None, bool], ...] = ()  # for the final table: food, and whether that won


@dataclass(frozen=True)
class Card:
    """What stands beside the board for one snake of a match."""

    name: str
    colour: Colour
    apples: int
    status: str
    health: float | None  # from 0 to 1, where the rules have it
    problem: str = ""
    reply: str = ""
    is_dead: bool = False
    has_won: bool = False


@dataclass(frozen=True)
class MatchView:
    """Several snakes on one board."""

    board: BoardView
    cards: tuple[Card, ...]
    has_replies: bool = False  # in any round, so that the cards keep their size


@dataclass(frozen=True)
class Scene:
    tiles: tuple[Tile, ...]
    headline: str
    is_result: bool = False  # the headline announces one
    title: str = ""  # of the panel
    facts: tuple[tuple[str, str], ...] = ()  # labels and values, under the title
    rows: tuple[PanelRow, ...] = ()
    history: tuple[tuple[str, str, str], ...] = ()  # under the rows, as far as it fits: round, winners, food
    history_title: str = "Winners"
    caption: str = ""
    hints: tuple[tuple[str, str], ...] = ()  # keys, and what they do
    glide: float = 1.0  # how far each snake has come from `before`
    insight: Insight | None = None
    can_enlarge: bool = True  # by a click on a board
    is_final: bool = False  # the rows fill the frame
    round_numbers: tuple[int, ...] = ()  # the headings of `PanelRow.rounds`
    match: MatchView | None = None  # in place of the tiles and the panel

    def short_names(self) -> list[str]:
        """For rows with no room for the track: it is added only to a name that two of them have."""
        names = [row.name for row in self.rows]
        return [row.name if names.count(row.name) == 1 else f"{row.track}/{row.name}" for row in self.rows]
