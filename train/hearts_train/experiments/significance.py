"""Intervals that cover the luck of the seeds and of the deals together."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from hearts_agents.arena.statistics import Interval

Margins = NDArray[np.float64]  # [seeds, deals]; all groups have played the same deals
_SOFTENING = 1 / 6  # chosen by simulation, so that two seeds are covered neither too rarely nor too often


def margin_interval(group: Margins) -> Interval:
    """95%, for the group's mean. Unbounded with one seed or one deal."""
    return _interval([group], 0.95)


def difference_interval(first: Margins, second: Margins, groups: int) -> Interval:
    """For the mean of `first` less that of `second`. With 95% chance it holds for all pairs of `groups` at once."""
    return _interval([first, -second], 0.95 ** (1 / math.comb(groups, 2)))  # Šidák's correction


def _interval(terms: Sequence[Margins], confidence: float) -> Interval:
    """For the sum of their means, by a two-way analysis of variance with seeds and deals as random effects."""
    if min(min(term.shape) for term in terms) < 2:
        return -math.inf, math.inf
    by_deal, deals = np.sum([term.mean(0) for term in terms], 0), terms[0].shape[1]
    of_seeds = [term.mean(1).var(ddof=1) / len(term) for term in terms]
    # The spread over the seeds already holds the luck that is one run's alone in one deal.
    counted = sum((term - term.mean(0)).var(1, ddof=1).sum() / (len(term) - 1) / len(term) for term in terms)
    variances = np.array([*of_seeds, max(0.0, by_deal.var(ddof=1) - counted) / deals]) + 1e-100
    freedoms, total = np.array([*(len(term) - 1 for term in terms), deals - 1]), variances.sum()
    level = (1 + confidence) / 2
    welchs = stdtrit(total**2 / (variances**2 / freedoms).sum(), level) * math.sqrt(total)
    # Two or three seeds often lie close by chance, and Welch's interval then trusts their spread too much.
    each_alone = stdtrit(freedoms, level) * np.sqrt(variances) * (variances / total) ** _SOFTENING
    half_width = float(max(welchs, *each_alone))
    return float(by_deal.mean()) - half_width, float(by_deal.mean()) + half_width
