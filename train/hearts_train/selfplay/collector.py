"""Dealing the hands of one update, and playing them."""

import dataclasses

import numpy as np

from hearts_agents.neural.network import Policy
from hearts_env.game_batch import GameBatch
from hearts_env.rules import Rules
from hearts_env.seeds import Seed, Streams
from hearts_train.rollout import Rollout
from hearts_train.selfplay.duels import draw_decisions, play_duels
from hearts_train.selfplay.rewards import HandReward
from hearts_train.selfplay.rollout import Lineup, play_hands


class Collector:
    def __init__(
        self, policy: Policy, pays: HandReward, *, rules: Rules, episode: str, num_envs: int, duels: int, int8: bool
    ) -> None:
        self.policy, self.reward, self.rules, self.duels = policy, pays, rules, duels
        self.whole_games, self.int8 = episode == "game", int8
        # Each game so far: the seats' scores, then the hands played. All zero for single hands.
        self.games = np.zeros((num_envs, rules.players + 1), np.int64)

    def collect(
        self, lineup: Lineup, hands_played: int, deals: Seed, stream: Streams, rng: np.random.Generator
    ) -> Rollout:
        """Play one hand of every game. Single hands go round the pass cycle, on from the `hands_played` so far."""
        size, scores, hand_number = len(self.games), self.games[:, :-1], self.games[:, -1]
        position = hand_number if self.whole_games else hands_played + np.arange(size)
        games = GameBatch(size, self.rules, deals, scores=scores, hand_number=hand_number, cycle_position=position)
        policy = self.policy.for_playing(self.int8)
        rollout = play_hands(policy, games, lineup, self.reward, stream)
        if self.whole_games:
            self.games = np.column_stack([games.scores, hand_number + 1]) * ~games.over[:, None]
        if not self.duels:
            return rollout
        rows = draw_decisions(rollout.views, self.duels, rng)
        return dataclasses.replace(rollout, duels=play_duels(policy, rollout, rows, lineup, self.reward, stream))
