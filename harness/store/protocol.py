"""A protocol: task, generations and game budget. Only runs of one protocol are comparable."""

from dataclasses import dataclass, replace

from harness.tasks.registry import get_task
from harness.tracks import Track


@dataclass(frozen=True)
class Protocol:
    task: str = "classic"
    generations: int | None = None  # None: the task's default, or a trainer's own ITERATIONS
    max_games: int | None = None
    trainer_threads: int = 1

    @property
    def name(self) -> str:
        """What `--protocol` takes: `default`, or parts such as `g30-m100000-t2`."""
        threads = self.trainer_threads if self.trainer_threads > 1 else None
        parts = {"g": self.generations, "m": self.max_games, "t": threads}
        return "-".join(f"{letter}{value}" for letter, value in parts.items() if value) or "default"

    @property
    def ga_generations(self) -> int | None:
        """None when only the game budget ends a run."""
        return self.generations or (None if self.max_games else get_task(self.task).default_generations)

    def on_track(self, track: Track) -> "Protocol":
        """Without what makes no difference on that track, so that equal runs get one folder."""
        if track.spec.plays_own_games:
            return self
        is_default = not self.max_games and self.generations == get_task(self.task).default_generations
        return replace(self, generations=None if is_default else self.generations, trainer_threads=1)
