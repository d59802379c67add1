"""What each of a trainer's processes is fitted with: the solution's own, and every worker that it forks or spawns."""

import contextlib
import hashlib
import itertools
import json
import os
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from harness.guest.randomness import Randomness
from harness.guest.xgboost.counters import Ledger
from harness.guest.xgboost.fast_predict import Shortcut
from harness.guest.xgboost.models import LiveModel, is_stock, read_predictor
from harness.guest.xgboost.trainer_env import Steward
from harness.policies.forest.forest import Predictor
from harness.tasks.registry import get_task

_VARIABLE = "SNAKEOFF_TRAINER"  # how the plan reaches spawned workers
_OMP_PAUSE_SOFT = 1


@dataclass(frozen=True)
class Plan:
    task: str
    exact: bool
    folder: str
    solution_files: list[str]
    seed: int
    iteration: int = 0


class Workshop:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.task, self.is_worker = plan, get_task(plan.task), False
        self.ledger = Ledger(Path(plan.folder))
        self.steward = Steward(self.task, self, plan.exact)
        self._shortcut = None if plan.exact else Shortcut()
        self._stream, self._copies = "", itertools.count()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=_release_openmp_threads, after_in_child=self.become_worker)

    def count(self, games: int, steps: int) -> None:
        self.ledger.count(games, steps)

    def warn(self, text: str) -> None:
        self.ledger.warn(text)

    def predictor(self, model: Any) -> Predictor | None:
        return self._shortcut.predictor(model) if self._shortcut else read_predictor(model)

    def policy(self, model: Any) -> LiveModel:
        predictor = self._shortcut.predictor(model) if self._shortcut and is_stock(model) else None
        return LiveModel(model, self.task.num_inputs, predictor)

    def begin_iteration(self, iteration: int) -> None:
        """Workers' streams follow from the iteration, so that a resumed run gives them the same."""
        self.plan, self._copies = replace(self.plan, iteration=iteration), itertools.count()
        self._stream = f"{self.plan.seed} {iteration}"
        os.environ[_VARIABLE] = json.dumps(asdict(self.plan))
        for claim in Path(self.plan.folder).glob("*.worker"):
            claim.unlink()
        if self._shortcut:
            self._shortcut.forget_unused()

    def become_worker(self) -> None:
        """A forked worker would repeat its siblings' random numbers, and a spawned one would follow no seed."""
        self.is_worker, self.ledger = True, Ledger(Path(self.plan.folder))
        if loky := sys.modules.get("joblib.externals.loky.process_executor"):
            vars(loky)["_USE_PSUTIL"] = False  # joblib's worker would die of reading its own /proc, being confined
        for place in itertools.count():
            with contextlib.suppress(FileExistsError):
                Path(self.plan.folder, f"{place}.worker").touch(exist_ok=False)
                return self.follow(f"{self.plan.seed} {self.plan.iteration} worker {place}")
        return None

    def new_stream(self) -> str:
        return f"{self._stream} copy {next(self._copies)}"

    def follow(self, stream: str) -> None:
        self._stream, self._copies = stream, itertools.count()
        seed = int.from_bytes(hashlib.sha256(stream.encode()).digest()[:4])
        Randomness(seed, self.plan.solution_files).seed_global_generators()


_workshop: Workshop | None = None


def open_workshop(plan: Plan) -> Workshop:
    global _workshop
    _workshop = Workshop(plan)
    _workshop.begin_iteration(0)
    return _workshop


def find_workshop() -> Workshop | None:
    """This process's own, which a spawned worker opens now. None outside the XGBoost track."""
    global _workshop
    if _workshop is None and _VARIABLE in os.environ:
        _workshop = Workshop(Plan(**json.loads(os.environ[_VARIABLE])))
        _workshop.become_worker()
    return _workshop


def _release_openmp_threads() -> None:
    """A forked child would wait for ever for its parent's OpenMP threads. They start again when they are needed."""
    import xgboost

    with contextlib.suppress(AttributeError):  # built without OpenMP
        xgboost.core._LIB.omp_pause_resource_all(_OMP_PAUSE_SOFT)
