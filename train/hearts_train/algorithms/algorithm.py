"""What an algorithm is: it gets collected hands, and owns all that is learnt from them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from hearts_agents.agent import LoadedAgent
from hearts_agents.importing import blaming, is_plugin
from hearts_agents.neural.network import Policy, load_weights, prefixed, under, weights_of
from hearts_env.errors import HeartsError, brief
from hearts_env.seeds import derive_seed
from hearts_train.algorithms.held import HeldState
from hearts_train.algorithms.optimiser import Optimiser, load_by_name
from hearts_train.config.settings import Config
from hearts_train.parallel import ranks
from hearts_train.selfplay.rewards import HandReward
from hearts_train.selfplay.rollout import Rollout
from hearts_train.update import TEACHER, Update

WEIGHTS = "learner."  # their prefix in a checkpoint
_REWARDS_CRITIC = "standings"
_RESERVED_METRICS = ("update", "hands", "decisions", "seconds", "points", "moon_rate")


class DivergedError(HeartsError):
    """The weights are no longer finite."""


class Algorithm(nn.Module):
    """What learns from the hands. Subclass it, write `update`, and name the class as a config's `algorithm`.

    The constructor gets the policy, then the config's settings that it has parameters for, and `algorithm_options`. All
    that it holds is saved with the run.

    Attributes:
        policy (Policy): What plays the hands.
    """

    _stepped_apart: tuple[str, ...] = ()  # the networks that `step` leaves to an optimiser of their own
    _steps_policy_itself = False

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy

    def update(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> Mapping[str, Any] | None:
        """Learn from `rollout`, and return numbers to log. `progress` is the share of the budget that is spent."""
        raise HeartsError(f"{type(self).__name__} needs an update(rollout, progress, rng) method.")

    def step(self, loss: Tensor) -> None:
        """One step of the run's optimiser on `loss`, with its schedule, gradient clip and mean over the ranks."""
        self._run_optimisers[""].step(loss)

    def tensor(self, array: ArrayLike) -> Tensor:
        """`array` as a tensor on the policy's device, with the same shape and dtype."""
        return torch.as_tensor(array, device=self.policy.device)

    def join_run(self, config: Config, reward: HandReward, teacher: LoadedAgent | None) -> None:
        """The trainer calls this and the methods below. The reward may have a critic, which is learnt here too."""
        apart = [*self._stepped_apart, *[_REWARDS_CRITIC] * bool(reward.loss)]
        if reward.loss:
            self.add_module(_REWARDS_CRITIC, reward.get_submodule("critic"))
        networks = {name: list(child.parameters()) for name, child in self.named_children()}
        groups = {name: [networks.pop(name)] for name in apart}
        groups[""] = [*networks.values(), list(self.parameters(recurse=False))]
        self._run_optimisers = {name: Optimiser(group, config, config.bfloat16) for name, group in groups.items()}
        self._run_config, self._reward_loss, self._held = config, reward.loss, HeldState(self.policy.device)
        self._run_teacher = teacher
        self.policy.eval()
        if is_plugin(config.algorithm) or is_plugin(config.network):
            self._held.note(self, apart=[self._run_optimisers, config, reward, teacher, self.policy.writer])

    def learn_from(self, rollout: Rollout, update: Update, rng: np.random.Generator) -> dict[str, float]:
        """`update`, with all that goes before and after it. Returns the metrics."""
        config, optimisers = self._run_config, self._run_optimisers.values()
        rate, *_ = (optimiser.schedule(update) for optimiser in optimisers)
        if self._run_teacher:
            self._run_teacher.reseed(derive_seed(update.seed(TEACHER)))
        self.policy.train()
        with blaming("algorithm", config.algorithm), register_optimizer_step_pre_hook(self._before_a_step):
            returned = self.update(rollout, update.spent, rng)
        self.policy.eval()
        if self._reward_loss:
            for _ in range(config.epochs * config.minibatches):
                self._run_optimisers[_REWARDS_CRITIC].step(self._reward_loss(rollout.finished))
        for optimiser in (optimiser for optimiser in optimisers if optimiser.has_stepped):
            optimiser.rule.zero_grad()  # or a checkpoint would hold them
        # Buffers, and what a plug-in's own optimiser steps, drift apart between the ranks.
        floats = [tensor for tensor in weights_of(self).values() if tensor.is_floating_point()]
        ranks.copy_from([0] * len(floats), floats)
        if not nn.utils.get_total_norm(self.parameters()).isfinite():
            raise DivergedError("Training stopped: the loss or its gradient is not finite, or a weight is NaN.")
        with blaming("algorithm", config.algorithm):
            return ({"learning_rate": rate} if self._run_optimisers[""].has_stepped else {}) | _as_metrics(returned)

    def _before_a_step(self, stepping: torch.optim.Optimizer, *_: object) -> None:
        """A plug-in's own optimisers, wherever it keeps them, also step on the mean gradient of the ranks."""
        if all(stepping is not optimiser.rule for optimiser in self._run_optimisers.values()):
            parameters = [parameter for group in stepping.param_groups for parameter in group["params"]]
            ranks.average_gradients(parameters)
            self._steps_policy_itself |= not set(parameters).isdisjoint(self.policy.parameters())

    def bypasses_run_optimiser(self) -> bool:
        """After an update: whether it trains the policy, but never with the run's optimiser."""
        return self._steps_policy_itself and not any(each.has_stepped for each in self._run_optimisers.values())

    def saved_state(self) -> dict[str, Tensor]:
        """All that it takes to go on. What a plug-in holds, such as a replay buffer, is each rank's own."""
        tensors = prefixed(WEIGHTS, weights_of(self))
        for optimiser in self._run_optimisers.values():
            tensors |= prefixed("optimiser.", optimiser.saved_state(self))
        for rank, held in enumerate(ranks.gather(ranks.alone(self._held.changes))):
            tensors |= prefixed(f"held.{rank}.", held)
        return tensors

    def load_saved_state(self, tensors: Mapping[str, Tensor]) -> None:
        weights = under(WEIGHTS, tensors)
        load_weights(self, weights)  # which gives lazy layers their shapes
        self._held.apply(under(f"held.{ranks.rank()}.", tensors) or under("held.0.", tensors))
        load_weights(self, {name: weights[name] for name in weights_of(self)})  # with those of modules made since
        for optimiser in self._run_optimisers.values():
            load_by_name(optimiser.rule, self, under("optimiser.", tensors))
        for name, value in vars(self).items():  # where a run of version 1 has a plug-in's optimisers
            if saved := under(f"own_optimiser.{name}.", tensors):
                load_by_name(value, self, saved)


def _as_metrics(returned: Any) -> dict[str, float]:
    if not isinstance(returned, Mapping | None):
        raise HeartsError(f"update() must return a dict of metrics, not {brief(returned)}.")
    metrics = {
        str(name): float(value.detach() if isinstance(value, Tensor) else value)
        for name, value in (returned or {}).items()
    }
    for name, value in metrics.items():
        if name in _RESERVED_METRICS or not math.isfinite(value):
            raise HeartsError(f"The metric {name!r} is {'reserved' if name in _RESERVED_METRICS else value}.")
    return metrics
