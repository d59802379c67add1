"""A few words to go with a move."""

from arena.players.player import View
from arena.players.scripted import distance, safe_moves, winning_heads
from arena.rules.board import Move, next_cell

SHOUTS = {
    "boxed in": ("Well, this is cosy.", "Who put that there?", "Good game, all."),
    "eating": ("Delicious.", "Mine!", "One more bite."),
    "daring": ("You blink first.", "Coming through!"),
    "hungry": ("So hungry...", "Has anyone seen an apple?"),
    "in a hazard": ("Ouch, that stings.", "Hot, hot, hot!"),
    "starting": ("Good luck, all.", "Here we go."),
    "one way out": ("Only one way out.", "Tight squeeze."),
    "hunting": ("Right behind you.", "Mind your head."),
    "leading": ("Longest on the board.", "Plenty of me to go round."),
    "cruising": ("Just slithering.", "Biding my time.", "Sssteady."),
}
_HUNGRY, _NEAR = 25, 3


def situation(view: View, move: Move) -> str:
    you, safe, target = view.you, safe_moves(view), next_cell(view.rules, view.you.head, move)
    rivals = [view.board.snakes[seat] for seat in view.board.living if seat != view.seat]
    shorter = [rival for rival in rivals if len(rival.body) < len(you.body)]
    holds = {
        "boxed in": not safe,
        "eating": target in view.board.food,
        "daring": any(distance(view, target, head) == 1 for head in winning_heads(view)),
        "hungry": you.health <= _HUNGRY,
        "in a hazard": target in view.board.hazards,
        "starting": view.board.round == 0,
        "one way out": len(safe) == 1,
        "hunting": any(distance(view, you.head, rival.head) <= _NEAR for rival in shorter),
        "leading": bool(rivals) and shorter == rivals,
    }
    return next((name for name in holds if holds[name]), "cruising")


def shout_for(view: View, move: Move) -> str:
    return view.random().choice(SHOUTS[situation(view, move)])
