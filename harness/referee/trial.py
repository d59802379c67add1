"""The job of `snakeoff check`."""

from harness.referee.job import Job
from harness.store.record import Record

_ITERATIONS, _SECONDS, _SECONDS_WITHOUT_A_MODEL = 4, 2.0, 15.0


class Trial(Job):
    """A trainer's iterations may take any time, and its first ones may have no model, so no count of them suits all."""

    def has_seen_enough(self, record: Record, has_model: bool) -> bool:
        if has_model:
            return record.generations >= _ITERATIONS or record.solution_seconds > _SECONDS
        return record.solution_seconds > _SECONDS_WITHOUT_A_MODEL
