"""An evaluator for OpenEvolve. Its keywords are the `evaluator_args` of openevolve.yaml."""

from pathlib import Path
from typing import Any

from openevolve.evaluation_result import EvaluationResult

import snakeoff


def evaluate(program_path: str, **protocol: Any) -> EvaluationResult:
    result = snakeoff.evaluate(Path(program_path), progress=False, **protocol)
    # Without `combined_score`, OpenEvolve would average every metric. Artifacts go into its next prompt.
    metrics = {"combined_score": result["score"], "works": float(result["works"])}
    return EvaluationResult(metrics=metrics, artifacts={"feedback": result["feedback"]})
