"""SnakeBench's replays, read as ours."""

from datetime import UTC, datetime
from itertools import pairwise
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from arena.players.player import Answer
from arena.replay import FORMAT, Replay, ReplaySeat, round_between
from arena.rules.board import Board, Death, Move, Snake
from arena.rules.game import Result
from arena.rules.rulesets import SNAKEBENCH, ArenaRules
from harness.game.rules import Cell
from harness.llm.model import short_name


class _Death(BaseModel):
    reason: str
    round: int


class _Metadata(BaseModel):
    game_id: str
    start_time: datetime
    end_time: datetime
    models: dict[str, str]
    game_result: dict[str, Result]
    final_scores: dict[str, int]
    death_info: dict[str, _Death] = {}
    max_rounds: int | None = None


class _Move(BaseModel):
    move: Annotated[Move, BeforeValidator(lambda move: str(move).lower())]
    rationale: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


class _Round(BaseModel):
    snake_positions: dict[str, Annotated[tuple[Cell, ...], Field(min_length=1)]]
    scores: dict[str, int]
    width: int
    height: int
    apples: tuple[Cell, ...]
    # Each round repeats all the moves before it, and the last of them are its own.
    move_history: Annotated[
        list[dict[str, _Move]], BeforeValidator(lambda moves: moves[-1:] if isinstance(moves, list) else moves)
    ] = []


class _File(BaseModel):
    metadata: _Metadata
    rounds: Annotated[list[_Round], Field(min_length=1)]


def from_snakebench(document: object) -> Replay:
    """Results are taken as they were published. Raises `ValueError`."""
    file = _File.model_validate(document)
    about, first, ids = file.metadata, file.rounds[0], sorted(file.metadata.models, key=lambda id: (len(id), id))
    tables = [about.game_result, about.final_scores, *(t for r in file.rounds for t in (r.snake_positions, r.scores))]
    if missing := [id for id in ids for table in tables if id not in table]:
        raise ValueError(f"snake {missing[0]} lacks a result, a score or a position")

    def board(round: _Round) -> Board:
        return Board(tuple(Snake(round.snake_positions[id], apples=round.scores[id]) for id in ids), round.apples)

    def answers(round: _Round) -> dict[int, Answer]:
        return {
            ids.index(id): Answer(reply=move.rationale, **move.model_dump(exclude={"rationale"}))
            for id, move in round.move_history[-1].items()
            if id in ids
        }

    def seat(id: str) -> ReplaySeat:
        model, died = about.models[id], about.death_info.get(id)
        outcome = about.game_result[id], about.final_scores[id], Death(died.reason, died.round) if died else None
        return ReplaySeat(short_name(model), f"llm:{model}", first.snake_positions[id], *outcome)

    played = [(before, after) for before, after in pairwise(file.rounds) if after.move_history]
    return Replay(
        FORMAT,
        about.game_id,
        ArenaRules(SNAKEBENCH, first.width, first.height, about.max_rounds, len(first.apples)),
        None,
        about.start_time.replace(tzinfo=about.start_time.tzinfo or UTC),
        about.end_time.replace(tzinfo=about.end_time.tzinfo or UTC),
        tuple(map(seat, ids)),
        first.apples,
        tuple(round_between(board(before), board(after), answers(after)) for before, after in played),
    )
