"""Statistics over runs, as pure functions. A sample is one solution's scores, one for each run."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Sample = Sequence[float]

ALPHA = 0.05
POWER = 0.8
MOST_RUNS = 1000  # where the estimate of the runs needed gives up


class Differences(NamedTuple):
    """Each is (samples, samples), for row minus column. Where either has one run, all but `mean` are NaN."""

    mean: Floats
    low: Floats  # of the 95% interval, for that pair alone
    high: Floats
    p_value: Floats  # Welch's
    p_holm: Floats  # corrected for all the pairs that were tested


def margin(deviation: ArrayLike, runs: ArrayLike) -> Floats:
    """Half the width of Student's 95% interval of a mean."""
    return _t_quantile(np.subtract(runs, 1), 1 - ALPHA / 2) * np.asarray(deviation) / np.sqrt(runs)


def interval(sample: Sample) -> tuple[float, float] | None:
    """Student's 95% interval of the mean. One run has none."""
    if len(sample) < 2:
        return None
    mean, half = float(np.mean(sample)), float(margin(np.std(sample, ddof=1), len(sample)))
    return mean - half, mean + half


def interquartile_mean(sample: Sample) -> float:
    """The mean without the lowest and the highest quarter of the runs, rounded down."""
    cut = len(sample) // 4
    return float(np.mean(sorted(sample)[cut : len(sample) - cut]))


def probability_of_improvement(first: Sample, second: Sample) -> float:
    """How often a run of the first beats a run of the second. A tie counts half."""
    return float(np.sign(np.subtract.outer(first, second)).mean() + 1) / 2


def differences(samples: Sequence[Sample]) -> Differences:
    means, runs = np.array([np.mean(sample) for sample in samples]), np.array([len(sample) for sample in samples])
    mean = np.subtract.outer(means, means)
    if np.count_nonzero(runs > 1) < 2:
        return Differences(mean, *np.full((4, *mean.shape), np.nan))
    from scipy.special import stdtr

    variances = np.array([np.var(sample, ddof=1) if len(sample) > 1 else np.nan for sample in samples])
    error, freedom = _welch(variances[:, None], runs[:, None], variances, runs)
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = 2 * stdtr(freedom, -abs(mean) / error)
    p_value[np.isclose(mean, 0, atol=1e-9) & ~np.isnan(error)] = 1  # or equal runs would give 0 / 0
    np.fill_diagonal(p_value, np.nan)
    tested = np.nonzero(np.triu(~np.isnan(p_value)))
    p_holm = np.full_like(mean, np.nan)
    p_holm[tested] = p_holm[tested[::-1]] = holm(p_value[tested])
    half = _t_quantile(freedom, 1 - ALPHA / 2) * error
    return Differences(mean, mean - half, mean + half, p_value, p_holm)


def holm(p_values: Floats) -> Floats:
    """Holm's correction of a flat family of p-values, in their own order."""
    order = np.argsort(p_values)
    corrected = np.empty_like(p_values)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def runs_to_tell_apart(first: Sample, second: Sample, alpha: float) -> int | None:
    """The runs of each at which Welch's test finds their difference four times in five, if it is as it seems now.

    None if that takes over `MOST_RUNS`. Both samples need two runs.
    """
    runs = np.arange(2, MOST_RUNS + 1)
    error, freedom = _welch(np.var(first, ddof=1), runs, np.var(second, ddof=1), runs)
    detectable = (_t_quantile(freedom, 1 - alpha / 2) + _t_quantile(freedom, POWER)) * error
    enough = runs[detectable < math.fabs(np.mean(first) - np.mean(second))]
    return int(enough[0]) if len(enough) else None


def _welch(
    variance: ArrayLike, runs: ArrayLike, other_variance: ArrayLike, other_runs: ArrayLike
) -> tuple[Floats, Floats]:
    """The standard error of a difference of means, and its degrees of freedom."""
    one, other = np.divide(variance, runs), np.divide(other_variance, other_runs)
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = (one + other) ** 2 / (one**2 / np.subtract(runs, 1) + other**2 / np.subtract(other_runs, 1))
    return np.sqrt(one + other), np.where(one + other == 0, 1, freedom)


def _t_quantile(freedom: ArrayLike, probability: float) -> Floats:
    from scipy.special import stdtrit  # slow to import, and a study of single runs never needs it

    return stdtrit(freedom, probability)
