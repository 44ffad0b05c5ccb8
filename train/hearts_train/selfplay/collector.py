"""Dealing the hands of one update, and playing them."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from hearts_agents.agent import LoadedAgent
from hearts_agents.neural.network import Policy, prefixed, under, weights_of
from hearts_env.game_batch import GameBatch
from hearts_env.seeds import new_streams
from hearts_train.config.settings import Config
from hearts_train.parallel import ranks
from hearts_train.selfplay.duels import draw_decisions, play_duels
from hearts_train.selfplay.league import League
from hearts_train.selfplay.playing import play_hands
from hearts_train.selfplay.rewards import training_reward
from hearts_train.selfplay.rollout import Rollout
from hearts_train.update import ACTIONS, DEALS, Update

_MOST_GROWTH = 16  # which bounds the memory


class SelfPlay:
    """Each of `processes` plays its share of the config's games. Each rank of `torchrun` plays that many of its own."""

    def __init__(
        self, config: Config, policy: Policy, league_agents: Sequence[LoadedAgent], processes: int = 1
    ) -> None:
        self.config, self.policy, self.processes = config, policy, processes
        self.reward = training_reward(config).to(policy.device)
        self.league = League(config, league_agents, config.rules, config.int8)
        # Each game so far: the seats' scores, then the hands played. All zero for single hands.
        self.games = np.zeros((config.num_envs, config.rules.players + 1), np.int64)

    def _own_rows(self, rank: int) -> slice:
        return slice(rank % self.processes, None, self.processes)

    def collect(self, update: Update, rng: np.random.Generator) -> Rollout:
        """Play one hand of every game. Single hands go round the pass cycle."""
        config, own = self.config, self._own_rows(ranks.rank())
        growth = min(1 + update.number // config.grow_every, _MOST_GROWTH) if config.grow_every else 1
        self.games = np.pad(self.games, [(0, max(0, growth * config.num_envs - len(self.games))), (0, 0)])
        size, scores, number = len(self.games[own]), self.games[own, :-1], self.games[own, -1]
        position = number if config.episode == "game" else update.hands + np.arange(size)
        deals, stream = update.seed(DEALS), new_streams(update.seed(ACTIONS), 1)
        games = GameBatch(size, config.rules, deals, scores=scores, hand_number=number, cycle_position=position)
        self.league.snapshot_if_due(self.policy, update.spent)
        lineup, policy = self.league.draw(size, rng), self.policy.for_playing(config.int8)
        rollout = play_hands(policy, games, lineup, self.reward, stream)
        self.league.record(lineup, games.hand_points)
        if config.episode == "game":
            self.games[own] = np.column_stack([games.scores, number + 1]) * ~games.over[:, None]
        if not config.duels:
            return rollout
        rows = draw_decisions(rollout.views, len(range(growth * config.duels)[own]), rng)
        return dataclasses.replace(rollout, duels=play_duels(policy, rollout, rows, lineup, self.reward, stream))

    def saved_state(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for rank, games in enumerate(ranks.gather(self.games)):
            whole = tensors.setdefault(_games_key(rank // self.processes), torch.tensor(games))
            whole[self._own_rows(rank)] = torch.from_numpy(games[self._own_rows(rank)])
        for index, snapshot in enumerate(self.league.snapshots):
            tensors |= prefixed(f"league.{index}.", weights_of(snapshot))
        return tensors

    def load_saved_state(self, tensors: Mapping[str, Tensor], league_margins: list[float]) -> None:
        """Each rank takes up its own games, and a new rank starts new ones."""
        while weights := under(f"league.{len(self.league.snapshots)}.", tensors):
            self.league.add_snapshot(self.policy, weights)
        self.league.margins = list(league_margins)
        if (games := tensors.get(_games_key(ranks.rank() // self.processes))) is not None:
            self.games = games.numpy().reshape(-1, self.games.shape[1]).copy()


def _games_key(rank: int) -> str:
    return f"games.{rank}" if rank else "games"
