"""Means with 95% intervals, in constant memory."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]


@dataclass
class Mean:
    """A running mean of independent samples."""

    count: int = 0
    value: float = 0.0
    _squares: float = 0.0  # of the deviations from the mean

    def add(self, samples: NDArray[np.float64]) -> None:
        """Add samples; NaN stands for none."""
        samples = samples[~np.isnan(samples)]
        if not len(samples):
            return
        mean, total = float(samples.mean()), self.count + len(samples)
        shift = mean - self.value
        self._squares += float(((samples - mean) ** 2).sum()) + shift**2 * self.count * len(samples) / total
        self.value += shift * len(samples) / total
        self.count = total

    @property
    def standard_error(self) -> float:
        return math.sqrt(self._squares / (self.count - 1) / self.count) if self.count > 1 else math.inf

    @property
    def half_width(self) -> float:
        """Of Student's 95% interval; infinite for a single sample."""
        return self._quantile * self.standard_error if self.count > 1 else math.inf

    @property
    def interval(self) -> Interval:
        return self.value - self.half_width, self.value + self.half_width

    @property
    def rate_interval(self) -> Interval:
        """For samples from 0 to 1: Wilson's interval, for as many coin tosses as would give this standard error."""
        if self.count < 2:
            return 0.0, 1.0
        rate = min(1.0, max(0.0, self.value))
        if self.standard_error == 0 and 0 < rate < 1:
            return rate, rate
        tosses = rate * (1 - rate) / self.standard_error**2 if 0 < rate < 1 else self.count
        weight = self._quantile**2 / tosses
        centre, reach = rate + weight / 2, math.sqrt(weight * rate * (1 - rate) + weight**2 / 4)
        return max(0.0, (centre - reach) / (1 + weight)), min(1.0, (centre + reach) / (1 + weight))

    @property
    def _quantile(self) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.count - 1, 0.975))
