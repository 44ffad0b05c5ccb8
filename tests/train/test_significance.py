"""The intervals of `compare`, in simulated experiments whose truth is known."""

import math

import numpy as np
import pytest
from scipy import stats

from hearts_train.experiments.significance import difference_interval, margin_interval

DEALS = 40


def experiments(count, spreads, seeds, of_deals):
    """[count, groups, seeds, deals] around 0. A deal's luck is partly all groups', partly one's, partly a run's."""
    rng, groups = np.random.default_rng(0), len(spreads)
    luck = rng.normal(size=(count, 1, 1, DEALS)) + 0.5 * rng.normal(size=(count, groups, 1, DEALS))
    luck = luck + 0.5 * rng.normal(size=(count, groups, seeds, DEALS))
    return of_deals * DEALS**0.5 * luck + np.reshape(spreads, (-1, 1, 1)) * rng.normal(size=(count, groups, seeds, 1))


def covered(seeds, spread, count):
    return np.mean([np.prod(margin_interval(one)) < 0 for (one,) in experiments(count, [spread], seeds, 1.0)])


def false_alarms(spreads, seeds, of_deals, count):
    def alarms(trial):
        means, variances = trial.mean((1, 2)), trial.mean(2).var(1, ddof=1) / seeds
        could_alarm = np.triu(np.abs(means[:, None] - means) > least * np.sqrt(variances[:, None] + variances))
        return any(np.prod(difference_interval(*trial[pair], len(spreads))) > 0 for pair in np.argwhere(could_alarm))

    # This saves time. An interval is never narrower than with the most degrees of freedom that Welch's can have.
    least = stats.t.ppf((1 + 0.95 ** (1 / math.comb(len(spreads), 2))) / 2, 2 * seeds + DEALS)
    return np.mean(list(map(alarms, experiments(count, spreads, seeds, of_deals))))


def test_groups_that_differ_by_the_luck_of_the_deals_alone():
    assert 0.93 < covered(3, 0.0, 2000) < 0.97
    assert false_alarms([0, 0], 3, 1.0, 2000) < 0.065


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
def test_a_margin_is_covered_in_93_to_97_trials_of_100(seeds):
    shares = [covered(seeds, spread, 10_000) for spread in (0, 1, 3, 10, 100)]
    print(shares)
    assert 0.93 <= min(shares) <= max(shares) <= 0.97


@pytest.mark.slow
@pytest.mark.parametrize("groups", [2, 4, 9, 16, 32])
@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
def test_false_alarms_with_equal_and_unequal_spreads(groups, seeds):
    shares = [false_alarms(spreads, seeds, 0.1, 1500) for spreads in (np.ones(groups), np.geomspace(1, 10, groups))]
    print(shares)
    assert max(shares) <= 0.065


def test_without_luck_in_the_deals_they_are_students_and_welchs():
    first, second = np.array([1.0, 1.4, 1.1, 1.3, 0.8]), np.array([0.2, 0.9, 0.1, 0.5, 0.4, 0.6])
    by_deal = [np.tile(margins[:, None], DEALS) for margins in (first, second)]
    assert margin_interval(by_deal[0]) == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval())
    welchs = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert difference_interval(*by_deal, 2) == pytest.approx(welchs)


def test_with_equal_runs_a_margins_interval_is_that_of_the_deals():
    margins = np.random.default_rng(0).normal(size=DEALS)
    assert margin_interval(np.array([margins] * 3)) == pytest.approx(
        stats.ttest_1samp(margins, 0).confidence_interval()
    )
