"""Whether groups of runs differ, judged by the spread over their seeds."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from hearts_agents.arena.statistics import Interval


def difference_interval(first: ArrayLike, second: ArrayLike, groups: int) -> Interval:
    """For the mean of `first` less that of `second`, two of `groups` groups. Unbounded if either has one seed.

    It uses the studentized range, so that there is a 5% chance that any of the pairs' intervals misses.
    """
    samples = [np.asarray(values, float) for values in (first, second)]
    if min(map(len, samples)) < 2:
        return -math.inf, math.inf
    difference = float(samples[0].mean() - samples[1].mean())
    sizes, variances = np.array(list(map(len, samples))), np.array([s.var(ddof=1) / len(s) for s in samples])
    # For two groups of one size, Welch's degrees of freedom would make the test too shy.
    if (groups == 2 and sizes[0] == sizes[1]) or not variances.any():
        freedom = sizes.sum() - 2.0
    else:
        freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    half_width = _critical_range(groups, round(float(freedom), 1)) * math.sqrt(variances.sum() / 2)
    return difference - half_width, difference + half_width


@functools.cache
def _critical_range(groups: int, freedom: float) -> float:
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(0.95, groups, freedom))
