"""From the flags of `play`, and settings.json under them, to what is played and how."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from harness.game.rules import Rules, check_board
from harness.game.seeds import GRADED_GAMES
from harness.players.agents.player import Terms
from harness.players.human import HUMAN
from harness.solo.series import Series
from harness.solo.settings import SETTINGS_FILE, Settings, read_settings
from harness.solo.stages import SMALLEST_SIDE, STAGES, STARVING_PER_CELL
from harness.tasks.registry import get_task
from snakeoff.cli.command import WrongUsage
from viewer.screens import terminal

DEFAULT_TASK = "classic"
STAGE_GAMES, SPEED = 100, 10
ACTION_LOG = Path("agent_actions.jsonl")  # where settings.json asks for one


@dataclass(frozen=True)
class PlayFlags:
    """None where a flag was not given."""

    player: str | None
    task: str | None
    stage: int | None
    games: int | None
    width: int | None
    height: int | None
    starve: int | None
    seed: int | None
    as_json: bool
    watch: bool | None
    window: bool
    speed: int | None
    state: str | None
    move_timeout: float
    log_actions: Path | None
    pipe: bool
    workers: int | None
    checkpoints: Path
    protocol: str | None
    solutions_dirs: tuple[Path, ...]


@dataclass(frozen=True)
class Plan:
    spec: str
    series: Series
    terms: Terms
    log: Path | None
    is_watched: bool
    speed: float
    by_key: bool


def make_plan(flags: PlayFlags, note: Callable[[str], None]) -> Plan:
    """Raises `WrongUsage`."""
    _check_together(flags)
    found = read_settings(SETTINGS_FILE, note)
    settings = found or Settings(agent_games=STAGE_GAMES, agent_watch=False, speed_ms=1000 // SPEED)
    if not (flags.player or flags.pipe or found):
        raise WrongUsage("Say who plays, such as --player greedy or --player agent:python. --list shows the agents.")
    spec = flags.player or f"agent:{settings.default_agent}"
    is_human = spec.strip() == HUMAN
    is_stage = bool(flags.stage or (not flags.task and (found or flags.pipe)))
    if found and not flags.pipe:
        note(f"Using {SETTINGS_FILE}{'' if is_stage else ', but not its board, seed or games'}. Flags win over it.")
    series = _stage_series(flags, settings, is_human) if is_stage else _task_series(flags)
    if flags.seed is None and (is_human or (found and is_stage)):
        series = replace(series, seed=(is_stage and settings.seed) or secrets.randbelow(1_000_000))
    may_watch = settings.agent_watch and not flags.as_json and terminal.has_keys() and terminal.terminal_stream()
    return Plan(
        spec,
        replace(series, games=1) if flags.pipe else series,
        Terms(flags.state or settings.agent_output_mode, flags.move_timeout),
        flags.log_actions or (ACTION_LOG if settings.agent_log_actions else None),
        is_watched=bool(is_human or flags.window or (is_stage and may_watch if flags.watch is None else flags.watch)),
        speed=flags.speed or 1000 / settings.speed_ms,
        by_key=settings.play_tick_mode == "step" and not flags.speed,
    )


def _check_together(flags: PlayFlags) -> None:
    others = {"--player": flags.player, "--json": flags.as_json, "--watch": flags.watch, "--window": flags.window}
    others["--games"] = flags.games not in (None, 1)
    if flags.pipe and (given := [flag for flag, value in others.items() if value]):
        raise WrongUsage(f"--pipe plays one game on stdout and stdin, so it cannot be used with {given[0]}.")


def _task_series(flags: PlayFlags) -> Series:
    task = get_task(flags.task or DEFAULT_TASK)
    width, height = flags.width or task.width, flags.height or task.height
    try:
        check_board(width, height)
    except ValueError as error:
        raise WrongUsage(f"{str(error).capitalize()}.") from None
    rules = task.rules_on(width, height)
    rules = rules._replace(max_hunger=flags.starve or rules.max_hunger)
    return Series(task, rules, flags.games or GRADED_GAMES, flags.seed)


def _stage_series(flags: PlayFlags, settings: Settings, is_human: bool) -> Series:
    stage = flags.stage or (settings.play_difficulty if is_human else settings.agent_difficulty)
    if stage not in STAGES:
        raise WrongUsage(f"{SETTINGS_FILE} asks for stage {stage}, and there are stages 1 to 7 here: give --stage.")
    width, height = flags.width or settings.width, flags.height or settings.height
    if min(width, height) < SMALLEST_SIDE:
        raise WrongUsage(f"A stage needs sides of {SMALLEST_SIDE} or more; this board is {width} x {height}.")
    rules = Rules(width, height, max_hunger=flags.starve or STARVING_PER_CELL * width * height)
    games = flags.games or (STAGE_GAMES if is_human else settings.agent_games)
    return Series(get_task(flags.task or DEFAULT_TASK), rules, games, flags.seed, stage, settings.apples)
