"""The names that both processes use: of the referee's requests, and of the files in the folder that they share."""

from enum import StrEnum, auto

CODE, SCRATCH, STACK_DUMP, SPOOL = "code", "scratch", "stack.txt", "spool"


class Request(StrEnum):
    """The guest answers each with its method of the same name."""

    LOAD = auto()
    CONFIGURE = auto()
    CREATE = auto()
    SAVE = auto()
    RESTORE = auto()
    # The GA track's
    ASK = auto()
    FITNESS = auto()
    TELL = auto()
    FINAL_GENOME = auto()
    # The XGBoost track's
    ITERATE = auto()
    MAKE_COPIES = auto()
    ACT = auto()
    # For snake-ai's checkpoints
    CONFIG = auto()
    FOREST = auto()
