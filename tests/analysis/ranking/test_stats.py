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
    found = [stats.Family.of([random.normal(20, 0.7, runs), random.normal(18, 1.4, runs)]).welch for _ in range(1500)]
    assert 0.935 < np.mean([each.low[0, 1] <= 2 <= each.high[0, 1] for each in found]) < 0.975


# Of the shipped solutions on classic.
MEANS = np.array([22.73, 20.73, 20.36, 19.79, 19.74, 19.51, 18.64, 17.32, 16.61])[:, None]
SPREADS = np.array([0.07, 0.72, 0.43, 2.16, 0.31, 0.70, 0.89, 0.48, 1.96])[:, None]
EQUALS = {
    "normal": lambda random, shape: random.normal(18, 1, shape),
    "unequal spreads": lambda random, shape: random.normal(18, SPREADS[: shape[1]], shape),
    "skewed": lambda random, shape: 20 - random.exponential(1, shape),
    "ceiling": lambda random, shape: np.minimum(random.normal(135, 15, shape), 143),
    "failures": lambda random, shape: random.normal(20, 0.7, shape) * (random.random(shape) > 0.3),
}


def family(scores, **options):
    return stats.Family.of(scores, [np.count_nonzero(np.equal(each, 0)) for each in scores], **options)


@pytest.mark.parametrize("kind", EQUALS)
@pytest.mark.parametrize(("solutions", "runs"), [(2, 3), (9, 2), (9, 3), (9, 5)])
def test_equal_solutions_are_rarely_told_apart(kind, solutions, runs):
    studies = EQUALS[kind](np.random.default_rng(solutions + runs), (600, solutions, runs))
    assert np.mean([family(scores).told_apart.any() for scores in studies]) <= 0.05


def test_it_is_the_correction_that_sees_to_that():
    found = [family(scores).welch for scores in np.random.default_rng(0).normal(18, 1, (400, 11, 3))]
    assert np.mean([(each.p_value < stats.ALPHA).any() for each in found]) > 0.4
    assert np.mean([(each.p_holm < stats.ALPHA).any() for each in found]) <= 0.05


def test_three_runs_tell_twice_as_many_from_the_best_as_under_holms_correction():
    found = [family(scores) for scores in np.random.default_rng(0).normal(MEANS, SPREADS, (300, 9, 3))]
    assert np.mean([(each.welch.p_holm[0] < stats.ALPHA).sum() for each in found]) < 1.85
    assert np.mean([each.told_apart[0].sum() for each in found]) > 3.7


def test_rank_ranges_hold_all_the_true_ranks_together():
    found = [family(scores).rank_ranges() for scores in np.random.default_rng(0).normal(MEANS, SPREADS, (300, 9, 5))]
    assert np.mean([all(best <= n <= worst for n, (best, worst) in enumerate(each, 1)) for each in found]) >= 0.95
    assert np.mean([worst - best for each in found for best, worst in each]) < 6


def test_the_tail_of_the_studentized_range_is_scipys():
    for samples, q, freedom in [(2, 3.0, 1.0), (3, 0.5, 2.5), (9, 5.0, 4.0), (9, 40.0, 2.0), (60, 6.0, 1500.0)]:
        found = stats.studentized_range_tail(np.array([q]), samples, np.array([freedom]))
        assert found == pytest.approx([scipy.stats.studentized_range.sf(q, samples, freedom)], rel=0.005)


def test_with_equal_spreads_p_is_twice_games_howells():
    found = family([[20, 21, 22], [15, 16, 17], [14, 15, 16]])
    expected = scipy.stats.studentized_range.sf(5 * 3**0.5, 3, 4)
    assert found.p_adjusted[0, 1] == found.p_adjusted[1, 0] == pytest.approx(2 * expected, rel=0.005)


def test_a_solution_that_always_fails_is_behind_unless_failures_are_common():
    good = [[20.0 + n, 20.5 + n, 21.0 + n] for n in range(6)]
    assert family([*good, [0, 0, 0]]).told_apart[6, :6].all()
    flaky = [[20.0, 20.1, 20.2], *[[0, 20.0, 0], [20.0, 0, 20.1]] * 2]
    assert not family([*flaky, [0, 0, 0]]).told_apart.any()


def test_correcting_only_for_the_leaders_pairs_would_be_too_kind():
    """The leader is picked by the same scores, so its pairs are the luckiest."""
    studies = np.random.default_rng(0).normal(18, 1, (4000, 11, 5))
    ranked = np.take_along_axis(studies, np.argsort(-studies.mean(axis=2))[..., None], axis=1)
    p_values = scipy.stats.ttest_ind(ranked[:, :1], ranked[:, 1:], axis=2, equal_var=False).pvalue
    assert np.mean([(stats.holm(each) < stats.ALPHA).any() for each in p_values]) == pytest.approx(0.09, abs=0.015)


def test_differences_are_welchs():
    samples = stats.Family.of([A, B, C, [25.0]])
    found = samples.welch
    welch = scipy.stats.ttest_ind(A, B, equal_var=False)
    assert found.p_value[0, 1] == found.p_value[1, 0] == pytest.approx(welch.pvalue)
    assert (found.low[0, 1], found.high[0, 1]) == pytest.approx(welch.confidence_interval())
    assert np.nanmin(found.p_holm) == pytest.approx(3 * np.nanmin(found.p_value))  # the single run is in no test
    assert np.isnan(found.p_holm[3]).all()
    assert np.isnan(samples.p_adjusted[3]).all()
    assert (samples.mean[3, 0], samples.tested_pairs) == (pytest.approx(4.3), 3)
    assert samples.rank_ranges()[3] == (1, 4)


@pytest.mark.filterwarnings("error")
def test_runs_that_do_not_vary():
    samples = stats.Family.of([[0, 0, 0], [0, 0], [5, 5]])
    found = samples.welch
    assert (found.p_value[0, 1], found.p_value[2, 0]) == (1, 0)
    assert (found.low[2, 0], found.high[2, 0]) == (5, 5)
    assert samples.more_runs(0, 1) is None
    assert (samples.p_adjusted[0, 1], samples.p_adjusted[2, 0]) == (1, 0)
    assert samples.rank_ranges() == [(2, 2), (2, 2), (1, 1)]
    assert stats.Family.of([[0.1] * 3, [0.1] * 7, [0.1]]).tied.tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]


def test_holm():
    assert stats.holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_robust_measures():
    assert stats.interquartile_mean([0, 10, 11, 12, 13, 14, 15, 90]) == 12.5
    assert stats.probability_of_improvement([1, 2, 3], [2, 2]) == 0.5
    assert stats.probability_of_improvement([3, 4], [1, 3]) == 0.875


@pytest.mark.parametrize("sequential", [False, True])
def test_the_runs_asked_for_settle_it_four_times_in_five(sequential):
    runs = 3 + family([[19, 20, 21], [18, 19, 20]], sequential=sequential).more_runs(0, 1)
    studies = np.random.default_rng(0).normal([[20], [19]], 1, (1000, 2, runs))
    found = [family(scores, sequential=sequential).told_apart[0, 1] for scores in studies]
    assert np.mean(found) == pytest.approx(0.8, abs=0.04)
