"""The tasks, by name."""

from harness.game.task import Task
from harness.tasks.classic import CLASSIC
from harness.tasks.rays import RAYS

TASKS: dict[str, Task] = {task.name: task for task in (CLASSIC, RAYS)}


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise ValueError(f"there is no task {name!r}; the tasks are: {', '.join(TASKS)}")
    return TASKS[name]
