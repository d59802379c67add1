"""The large task: `classic` on four times the cells, where food is rare and games are long."""

from dataclasses import replace

from harness.tasks import classic

SIDE = 20


class SnakeEnv(classic.SnakeEnv):
    __doc__ = classic.SnakeEnv.__doc__

    def __init__(self, width: int = SIDE, height: int = SIDE) -> None:
        super().__init__(width, height)


LARGE = replace(classic.CLASSIC, name="large", version=1, width=SIDE, height=SIDE, env=SnakeEnv)
