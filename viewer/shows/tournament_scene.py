"""Builds a scene's tiles, standings and input display from a tournament."""

from collections.abc import Mapping
from dataclasses import replace

from analysis.colours import Colours, baseline_colour
from harness.game.rules import Cell, Rules
from harness.game.state import GOAL, State
from harness.players.human import HUMAN
from harness.players.player import Entrant
from harness.solo.standings import PlayerKey
from harness.solo.tournament import Seat, Tournament
from harness.store.joining import Checkpoints
from harness.text.words import shorten
from viewer.scene import BoardView, Colour, Insight, PanelRow, SnakeView, Tile
from viewer.shows.inputs import name_inputs
from viewer.shows.results import round_columns

_HUMAN_COLOUR = "#e8e2d0"
_ENDINGS = {"wall": "Hit the wall", "body": "Bit itself", "full board": "Full board!", GOAL: "Passed!"}


class TournamentScene:
    def __init__(self, tournament: Tournament, checkpoints: Checkpoints, shows_generations: bool = False) -> None:
        self._tournament, self._checkpoints, self._shows_generations = tournament, checkpoints, shows_generations
        self._colours: dict[PlayerKey, Colour] = {}

    def tiles(self, before: Mapping[Seat, tuple[Cell, ...]], awaits_human: bool) -> tuple[Tile, ...]:
        tournament = self._tournament
        self._colour_newcomers()
        winners = tournament.results[tournament.round].winners if tournament.is_round_over else []
        tiles = (self._tile(seat, before.get(seat, ()), seat.key in winners) for seat in tournament.seats)
        return tuple(replace(tile, prompt="This is you") if awaits_human and tile.is_human else tile for tile in tiles)

    def rows(self, with_rounds: bool) -> tuple[PanelRow, ...]:
        """Among equals, the round in play decides: so the first round has a live order too."""
        tournament = self._tournament
        self._colour_newcomers()
        food = {seat.key: seat.game.state.eaten for seat in tournament.seats if not with_rounds}
        columns = round_columns(tournament) if with_rounds else []
        standings = sorted(tournament.standings(), key=lambda each: (each.rank, -food.get(each.key, 0)))
        order = [(each.rank, None if tournament.results else food.get(each.key)) for each in standings]
        return tuple(
            PanelRow(
                order.index(place) + 1,
                shorten(each.key[0], 80),
                each.key[1],
                self._colours[each.key],
                each.wins,
                each.mean_food,
                food.get(each.key),
                tuple(
                    (r.games[each.key].food if each.key in r.games else None, each.key in r.winners) for r in columns
                ),
            )
            for each, place in zip(standings, order, strict=True)
        )

    def insight(self, tile: int) -> Insight:
        inputs, outputs = self._tournament.seats[tile].decision()
        named = name_inputs(self._tournament.task.name, inputs.tolist())
        return Insight(tile, named, None if outputs is None else tuple(outputs.tolist()))

    def _tile(self, seat: Seat, before: tuple[Cell, ...], has_won: bool) -> Tile:
        rules, entrant, now = self._tournament.rules, seat.entrant, seat.game.state
        colour, cells_before = self._colours[seat.key], () if seat.episode.result else before
        snake, food = SnakeView(now.snake, now.direction, colour, cells_before, now.has_died), now.apples
        if cells_before and len(now.snake) > len(cells_before):
            food = (now.snake[0],)  # eaten, but the gliding head is not there yet
        track = entrant.track
        if self._shows_generations and entrant.generation is not None:
            track += f" · gen {entrant.generation}"
        return Tile(
            BoardView(rules.width, rules.height, (snake,), food),
            shorten(entrant.name, 80),
            track,
            colour,
            now.eaten,
            share_of_limit(now, rules),
            _ending(seat),
            (seat.error or "").replace(f"{entrant.folder}/", ""),
            has_won,
            is_human=entrant.track == HUMAN,
        )

    def _colour_newcomers(self) -> None:
        if newcomers := [seat for seat in self._tournament.seats if seat.key not in self._colours]:
            colours = Colours.in_folder(self._checkpoints)
            self._colours |= {seat.key: _colour(seat.entrant, colours) for seat in newcomers}


def _colour(entrant: Entrant, colours: Colours) -> Colour:
    if entrant.solution:
        return colours.solution(entrant.track, entrant.solution)
    return _HUMAN_COLOUR if entrant.track == HUMAN else baseline_colour(entrant.name)


def share_of_limit(now: State, rules: Rules) -> float:
    """How near a game is to starving, or to its last step."""
    return max(now.hunger / rules.max_hunger, now.steps / rules.max_steps)


def _ending(seat: Seat) -> str:
    if seat.error:
        return "Failed" if seat.game.state.steps else "Cannot play"
    return describe_ending(seat.game.state.ending)


def describe_ending(label: str) -> str:
    return _ENDINGS.get(label, label.capitalize())
