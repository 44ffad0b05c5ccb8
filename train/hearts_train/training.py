"""A run in memory, and one update of it: collect hands, then learn from them."""

import contextlib
import dataclasses
import hashlib
import inspect
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hearts_agents.importing import blaming, import_named, is_plugin, module_digests
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.network import Policy
from hearts_agents.neural.spec import NetworkSpec
from hearts_agents.play_out import Player
from hearts_env.errors import HeartsError, brief, one_of
from hearts_env.seeds import derive_seed, new_streams, seed_for
from hearts_train.algorithm import Algorithm
from hearts_train.config import Config
from hearts_train.distributed import World
from hearts_train.ppo.optimiser import Optimiser, own_optimisers
from hearts_train.ppo.update import PPO
from hearts_train.rollout import Rollout
from hearts_train.runs.checkpoints import Progress, optimiser_tensors, prefixed, restore_optimiser, under
from hearts_train.selfplay.collector import Collector
from hearts_train.selfplay.league import League
from hearts_train.selfplay.rewards import training_reward

# All randomness is derived from (seed, purpose, update, rank), so resuming needs no saved generator.
_WEIGHTS, _DEALS, _ACTIONS, _SHUFFLES, _TORCH = range(200, 205)
_WARM_UP_UPDATES = 5
_SCORE_CRITIC = "standings"  # the reward's critic, in checkpoints
_TOTALS = ("update", "hands", "decisions", "seconds")


@dataclass(frozen=True)
class Company:
    """The agents that a config names, loaded."""

    league: tuple[Player, ...] = ()
    teacher: NetworkAgent | None = None


class Training:
    def __init__(self, config: Config, spec: NetworkSpec, world: World, company: Company) -> None:
        self.config, self.world, self.company, self.progress = config, world, company, Progress()
        with _torch_seed(derive_seed(config.seed, _WEIGHTS)):
            self.policy = Policy(spec, config.rules).to(world.device)
            self.algorithm = _algorithm(config, self.policy, company.teacher).to(world.device)
            self.reward = training_reward(**config.settings_for(training_reward)).to(world.device)
        self.collector = Collector(self.policy, self.reward, **config.settings_for(Collector))
        self.league = League(company.league, **config.settings_for(League))
        self.modules = module_digests(config.plugins)

        settings = config.settings_for(Optimiser)
        critic = self.algorithm.critic if isinstance(self.algorithm, PPO) else None
        self.optimiser = Optimiser(self.algorithm, world, without=critic, **settings)
        self.algorithm.step, self._stepped = self.optimiser.step, [self.optimiser]
        # Under the prefixes that they have in a checkpoint.
        self._networks: dict[str, nn.Module] = {"learner.": self.algorithm}
        self._optimisers = {"optimiser.": (self.optimiser.rule, self._networks["learner."])}
        if isinstance(self.algorithm, PPO):
            self._stepped.append(critics := Optimiser(nn.Sequential(self.algorithm.critic), world, **settings))
            self.algorithm.critic_step = critics.step
            self._optimisers["optimiser.critic."] = critics.rule, self.algorithm.critic
        for name, own in own_optimisers(self.algorithm, world).items():
            self._optimisers[f"own_optimiser.{name}."] = own, self.algorithm
        if self.reward.loss:
            self._reward_optimiser = Optimiser(self.reward, world, **settings)
            self._networks[f"learner.{_SCORE_CRITIC}."] = of_scores = self.reward.get_submodule("critic")
            self._optimisers[f"optimiser.{_SCORE_CRITIC}."] = self._reward_optimiser.rule, of_scores

    @property
    def spent(self) -> float:
        """The share of the budget."""
        return self.progress.fraction(self.config.hands, self.config.minutes)

    def update(self) -> dict[str, float]:
        """Play one hand of every game and learn from it. Returns the metrics."""
        config, progress, spent = self.config, self.progress, self.spent
        key = progress.updates, self.world.rank
        rng = np.random.default_rng(derive_seed(config.seed, _SHUFFLES, *key))
        learning_rate = config.learning_rate * (1 - spent) * min(1, (progress.updates + 1) / _WARM_UP_UPDATES)

        with _torch_seed(derive_seed(config.seed, _TORCH, *key)):
            self.league.snapshot_if_due(self.policy, spent)
            lineup = self.league.draw(rng)
            deals, actions = seed_for(config.seed, _DEALS, *key), new_streams(config.seed, 1, _ACTIONS, *key)
            rollout = self.collector.collect(lineup, progress.hands, deals, actions, rng)

            for optimiser in self._stepped:
                optimiser.set_learning_rate(learning_rate)
            with blaming("algorithm", config.algorithm):
                returned = self.algorithm.update(rollout, spent, rng)
                for optimiser in self._stepped:
                    optimiser.check()
                learnt = _as_metrics(returned)
        self._train_reward(rollout, learning_rate)
        self.world.copy_from_first(self._weights())  # unlike CPUs round differently

        self.league.record(lineup, rollout.finished.hand_points, self.world)
        return self._count(rollout, learnt) | {"learning_rate": learning_rate} | self.league.metrics()

    def _train_reward(self, rollout: Rollout, learning_rate: float) -> None:
        if self.reward.loss:
            self._reward_optimiser.set_learning_rate(learning_rate)
            for _ in range(self.config.epochs * self.config.minibatches):
                self._reward_optimiser.step(self.reward.loss(rollout.finished))
            self._reward_optimiser.check()

    def _count(self, rollout: Rollout, learnt: dict[str, float]) -> dict[str, float]:
        """Add the update to the progress, and give the metrics as means over the ranks."""
        points, moons = rollout.finished.hand_points[rollout.learner_seats], rollout.finished.moon_shooter >= 0
        means = learnt | {"points": points.mean(), "moon_rate": moons.mean()}
        *totals, decisions = self.world.total([*means.values(), len(rollout)]).tolist()
        self.progress.updates += 1
        self.progress.hands += len(rollout.finished) * self.world.size
        self.progress.decisions += int(decisions)
        return {name: total / self.world.size for name, total in zip(means, totals, strict=True)}

    def _weights(self) -> list[Tensor]:
        tensors = [tensor for network in self._networks.values() for tensor in network.state_dict().values()]
        return [tensor for tensor in tensors if tensor.is_floating_point()]

    def weights(self) -> dict[str, Tensor]:
        return {
            name: tensor
            for prefix, network in self._networks.items()
            for name, tensor in prefixed(prefix, network.state_dict()).items()
        }

    def load_weights(self, tensors: Mapping[str, Tensor]) -> None:
        """Those of `tensors` that have a place here."""
        for prefix, network in self._networks.items():
            network.load_state_dict(under(prefix, tensors), strict=False)

    def state(self) -> tuple[Progress, dict[str, Tensor]]:
        """All that `restore` needs. Every rank calls it, and it checks that their weights are equal."""
        tensors = self.weights()
        for prefix, (optimiser, network) in self._optimisers.items():
            tensors |= prefixed(prefix, optimiser_tensors(optimiser, network))
        for index, snapshot in enumerate(self.league.snapshots):
            tensors |= prefixed(f"league.{index}.", snapshot.state_dict())
        digest = hashlib.sha256(b"".join(tensor.float().cpu().numpy().tobytes() for tensor in self._weights())).digest()
        for rank, (games, theirs) in enumerate(ranks := self.world.gather((self.collector.games, digest))):
            if theirs != ranks[0][1]:
                raise HeartsError(f"Training stopped: the weights of rank {rank} differ from those of rank 0.")
            tensors[_games_key(rank)] = torch.from_numpy(games)
        return dataclasses.replace(self.progress, league_margins=list(self.league.margins)), tensors

    def restore(self, progress: Progress, tensors: Mapping[str, Tensor]) -> None:
        """Go on from a saved state. Each rank takes up its own games, and a new rank starts new ones."""
        self.progress = progress
        self.load_weights({name: tensors[name] for name in self.weights()})
        for prefix, (optimiser, network) in self._optimisers.items():
            restore_optimiser(optimiser, network, under(prefix, tensors))
        snapshots = [under(f"league.{index}.", tensors) for index in range(self.config.league_snapshots)]
        self.league.restore(self.policy, list(filter(None, snapshots)), progress.league_margins)
        if (games := tensors.get(_games_key(self.world.rank))) is not None:
            self.collector.games[:] = games.numpy()


def _games_key(rank: int) -> str:
    return f"games.{rank}" if rank else "games"


@contextlib.contextmanager
def _torch_seed(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):  # leave the user's random state alone
        torch.default_generator.manual_seed(seed)
        yield


def _algorithm(config: Config, policy: Policy, teacher: NetworkAgent | None) -> Algorithm:
    build = import_named(config.algorithm) if is_plugin(config.algorithm) else PPO
    with blaming("algorithm", config.algorithm):
        # A subclass that takes **settings passes them on to its parent.
        parameters, settings = inspect.signature(build).parameters, config.settings_for(build)
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            for parent in getattr(build, "__mro__", ()):
                settings |= config.settings_for(parent) if issubclass(parent, Algorithm) else {}
        else:
            for option in config.algorithm_options:
                one_of("algorithm option", option, [name for name in list(parameters)[1:] if name not in settings])
        settings |= {"teacher": teacher} if "teacher" in settings else {}
        algorithm = build(policy, **settings | config.algorithm_options)
        if not isinstance(algorithm, Algorithm) or algorithm.policy is not policy:
            raise HeartsError("It must be a subclass of hearts_train.Algorithm that calls super().__init__(policy).")
    return algorithm


def _as_metrics(returned: Any) -> dict[str, float]:
    if not isinstance(returned, Mapping | None):
        raise HeartsError(f"update() must return a dict of metrics, not {brief(returned)}.")
    metrics = {
        str(name): float(value.detach() if isinstance(value, Tensor) else value)
        for name, value in (returned or {}).items()
    }
    for name, value in metrics.items():
        if name in _TOTALS or not math.isfinite(value):
            raise HeartsError(f"The metric {name!r} is {'reserved' if name in _TOTALS else value}.")
    return metrics
