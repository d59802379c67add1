"""The tasks, by name."""

from harness.game.classic import CLASSIC
from harness.game.task import Task

TASKS: dict[str, Task] = {task.name: task for task in (CLASSIC,)}


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise ValueError(f"there is no task {name!r}; the tasks are: {', '.join(TASKS)}")
    return TASKS[name]
