import numpy as np
import pytest
import scipy.stats

from analysis.ranking import stats

A, B, C = [20.1, 21.5, 19.2, 22.0], [17.0, 19.9, 15.2], [20.0, 20.4, 21.1, 20.2, 19.9]


def test_interval_is_students():
    assert stats.interval(A) == pytest.approx(scipy.stats.ttest_1samp(A, 0).confidence_interval())
    assert stats.interval([3.0]) is None


@pytest.mark.parametrize("runs", [2, 3, 5, 10])
def test_intervals_cover_what_they_claim(runs):
    samples = np.random.default_rng(runs).normal(18, 1.2, (3000, runs))
    assert np.mean([low <= 18 <= high for low, high in map(stats.interval, samples)]) == pytest.approx(0.95, abs=0.013)


@pytest.mark.parametrize("runs", [3, 5])
def test_intervals_of_a_difference_cover_what_they_claim(runs):
    random = np.random.default_rng(runs)
    found = [stats.differences([random.normal(20, 0.7, runs), random.normal(18, 1.4, runs)]) for _ in range(1500)]
    assert 0.935 < np.mean([each.low[0, 1] <= 2 <= each.high[0, 1] for each in found]) < 0.975


@pytest.mark.parametrize(("solutions", "runs"), [(2, 3), (11, 3), (11, 5)])
def test_equal_solutions_are_rarely_told_apart(solutions, runs):
    random = np.random.default_rng(solutions + runs)
    found = [stats.differences(random.normal(18, 1, (solutions, runs))) for _ in range(800)]
    assert np.mean([(each.p_holm < stats.ALPHA).any() for each in found]) <= 0.05
    if solutions > 2:  # and it is the correction that sees to that
        assert np.mean([(each.p_value < stats.ALPHA).any() for each in found]) > 0.4


def test_correcting_only_for_the_leaders_pairs_would_be_too_kind():
    """The leader is picked by the same scores, so its pairs are the luckiest."""
    studies = np.random.default_rng(0).normal(18, 1, (4000, 11, 5))
    ranked = np.take_along_axis(studies, np.argsort(-studies.mean(axis=2))[..., None], axis=1)
    p_values = scipy.stats.ttest_ind(ranked[:, :1], ranked[:, 1:], axis=2, equal_var=False).pvalue
    assert np.mean([(stats.holm(each) < stats.ALPHA).any() for each in p_values]) == pytest.approx(0.09, abs=0.015)


def test_differences_are_welchs():
    found = stats.differences([A, B, C, [25.0]])
    welch = scipy.stats.ttest_ind(A, B, equal_var=False)
    assert found.p_value[0, 1] == found.p_value[1, 0] == pytest.approx(welch.pvalue)
    assert (found.low[0, 1], found.high[0, 1]) == pytest.approx(welch.confidence_interval())
    assert np.nanmin(found.p_holm) == pytest.approx(3 * np.nanmin(found.p_value))  # the single run is in no test
    assert np.isnan(found.p_holm[3]).all()
    assert found.mean[3, 0] == pytest.approx(4.3)


@pytest.mark.filterwarnings("error")
def test_runs_that_do_not_vary():
    found = stats.differences([[0, 0, 0], [0, 0], [5, 5]])
    assert (found.p_value[0, 1], found.p_value[2, 0]) == (1, 0)
    assert (found.low[2, 0], found.high[2, 0]) == (5, 5)
    assert stats.runs_to_tell_apart([0, 0], [0, 0], 0.05) is None


def test_holm():
    assert stats.holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_robust_measures():
    assert stats.interquartile_mean([0, 10, 11, 12, 13, 14, 15, 90]) == 12.5
    assert stats.probability_of_improvement([1, 2, 3], [2, 2]) == 0.5
    assert stats.probability_of_improvement([3, 4], [1, 3]) == 0.875


def test_the_runs_asked_for_settle_it_four_times_in_five():
    runs = stats.runs_to_tell_apart([19, 20, 21], [18, 19, 20], 0.05)
    first, second = np.random.default_rng(0).normal([[[20]], [[19]]], 1, (2, 4000, runs))
    assert np.mean(scipy.stats.ttest_ind(first, second, axis=1, equal_var=False).pvalue < 0.05) == pytest.approx(
        0.8, abs=0.04
    )
