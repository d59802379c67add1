"""The tracks. All that differs between them is in one record each."""

from enum import StrEnum


class Track(StrEnum):
    GA = "ga"
    XGBOOST = "xgboost"

    @property
    def folder(self) -> str:
        return "llm_solutions" if self is Track.GA else "xgboost_solutions"

    @property
    def factory(self) -> str:
        """The function that puts a solution on this track."""
        return "create_ga_instance" if self is Track.GA else "create_training_algorithm"
