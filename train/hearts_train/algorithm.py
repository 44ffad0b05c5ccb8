"""What an algorithm is: it gets collected hands, and updates the networks."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor, as_tensor, nn

from hearts_agents.neural.network import Policy
from hearts_env.errors import HeartsError
from hearts_train.rollout import Rollout


class DivergedError(HeartsError):
    """The loss or its gradient is not finite."""


class Algorithm(nn.Module):
    """Subclass it, and name the class as a config's `algorithm`. docs/plugins.md has an example.

    The constructor gets the policy, then the config's settings that it has parameters for, and `algorithm_options`.
    Modules, buffers and optimisers that are attributes are saved with the run, and kept equal over the ranks.
    """

    step: Callable[[Tensor], None]
    """One step of the run's optimiser on a loss, with its schedule and its gradient clip. The trainer sets it."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy

    def update(
        self, rollout: Rollout, progress: float, rng: np.random.Generator
    ) -> Mapping[str, float | Tensor] | None:
        """Learn from `rollout`, and return metrics to log. `progress` is the share of the budget that is spent."""
        raise HeartsError(f"{type(self).__name__} needs an update(rollout, progress, rng) method.")

    def tensor(self, array: ArrayLike) -> Tensor:
        """On the policy's device."""
        return as_tensor(array, device=self.policy.device)
