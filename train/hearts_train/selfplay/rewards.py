"""What a hand pays in training. A rollout ends with the hand, so this must include the value of later hands."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hearts_agents.importing import blaming, import_named, is_plugin
from hearts_env.envs.rewards import Reward
from hearts_env.game_batch import GameBatch
from hearts_env.rules import Rules
from hearts_train.config.groups import GameSettings
from hearts_train.selfplay.rollout import Floats
from hearts_train.selfplay.score_critics import ScoreCritic, WinCritic

POINTS_PER_WIN = 60.0  # early in a game, a point is worth about this fraction of a win


class HandReward(nn.Module):
    """The env's own reward for the hand. Subclasses add a critic of the game's scores, and a `loss` to train it."""

    loss: Callable[[GameBatch], Tensor] | None = None

    def __init__(self, rules: Rules, episode: str, reward: str) -> None:
        super().__init__()
        self.name = reward
        self._env_reward = Reward(rules, episode, import_named(reward) if is_plugin(reward) else reward)

    def forward(self, finished: GameBatch) -> Floats:
        """[games, seats]"""
        with blaming("reward", self.name):
            return self._env_reward.of_hands(finished).astype(np.float32)

    def so_far(self, games: GameBatch) -> Floats:
        return self._env_reward.so_far(games).astype(np.float32)


class WinReward(HandReward):
    """A hand's reward is the change in the chance of winning the game.

    Those changes add up to the "win" reward, less a constant, without the luck of all later deals.
    """

    def __init__(self, rules: Rules, points_weight: float) -> None:
        super().__init__(rules, "game", "win")
        self.critic, self.points_weight = WinCritic(rules.target_score), points_weight

    @torch.no_grad()
    def forward(self, finished: GameBatch) -> Floats:
        before, after = self._chances(finished)
        gain = POINTS_PER_WIN * (after - before.softmax(1)).cpu().numpy()
        return (1 - self.points_weight) * gain + self.points_weight * _relative(finished)

    def loss(self, finished: GameBatch) -> Tensor:
        return functional.cross_entropy(*self._chances(finished))

    def _chances(self, finished: GameBatch) -> tuple[Tensor, Tensor]:
        """The logits of winning before each hand, and the chance after it: exact if the game has been won."""
        before, after = _scores(finished, self)
        winners = torch.from_numpy(finished.winners).to(after)
        shared = winners.sum(1, keepdim=True)
        chance = torch.where(shared > 0, winners / shared, self.critic(after).softmax(1))
        return self.critic(before), chance.detach()


class GameReward(HandReward):
    """A user's reward over whole games, plus the change in the critic's estimate of later rewards."""

    def __init__(self, rules: Rules, reward: str) -> None:
        super().__init__(rules, "game", reward)
        self.critic = ScoreCritic(rules.players, rules.target_score)

    @torch.no_grad()
    def forward(self, finished: GameBatch) -> Floats:
        return self._surprise(finished).cpu().numpy()

    def loss(self, finished: GameBatch) -> Tensor:
        return self._surprise(finished).square().mean()

    def _surprise(self, finished: GameBatch) -> Tensor:
        before, after = _scores(finished, self)
        paid, goes_on = (torch.from_numpy(part).to(after) for part in (super().forward(finished), ~finished.over))
        return paid + goes_on[:, None] * self.critic(after).detach() - self.critic(before)


def training_reward(game: GameSettings) -> HandReward:
    if game.reward == "win":
        return WinReward(game.rules, game.points_weight)
    return (
        GameReward(game.rules, game.reward) if game.scores_matter else HandReward(game.rules, game.episode, game.reward)
    )


def _relative(finished: GameBatch) -> Floats:
    points = finished.hand_points.astype(np.float32)
    return points.mean(1, keepdims=True) - points


def _scores(finished: GameBatch, like: nn.Module) -> Tensor:
    """[2, games, seats]: before the hand and after it."""
    after = finished.scores
    return torch.from_numpy(np.array([after - finished.hand_points, after], np.float32)).to(next(like.parameters()))
