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
        from scipy.special import stdtrit

        return float(stdtrit(self.count - 1, 0.975)) * self.standard_error if self.count > 1 else math.inf

    @property
    def interval(self) -> Interval:
        return self.value - self.half_width, self.value + self.half_width
