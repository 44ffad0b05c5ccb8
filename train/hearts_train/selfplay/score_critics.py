"""Critics that judge a game between two hands, from its scores alone."""

import torch
from torch import Tensor, nn


class WinCritic(nn.Module):
    """Each seat's chance of winning the game."""

    def __init__(self, target: float, width: int = 32) -> None:
        super().__init__()
        self.target = target
        last = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(last.weight)
        self.correction = nn.Sequential(nn.Linear(5, width), nn.Tanh(), last)

    def forward(self, scores: Tensor) -> Tensor:
        """Logits [games, seats]."""
        room = (self.target - scores).clamp(min=0)
        hands_left = 1 + room.amin(1, keepdim=True) / 8
        # A first guess, so that training starts from sense: totals wander by about 8 points a hand.
        behind = (scores - scores.amin(1, keepdim=True)) / (5 * hands_left.sqrt())
        ahead_of_mean = (scores.mean(1, keepdim=True) - scores) / (5 * hands_left.sqrt())
        features = [behind, ahead_of_mean, (room / 26).tanh(), 1 / hands_left.expand_as(room), behind.tanh()]
        return self.correction(torch.stack(features, 2)).squeeze(2) - behind


class ScoreCritic(nn.Module):
    """What the rest of the game will pay each seat, whatever the reward."""

    def __init__(self, players: int, target: float, width: int = 64) -> None:
        super().__init__()
        self.target = target
        last = nn.Linear(width, players)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.values = nn.Sequential(nn.Linear(players, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), last)

    def forward(self, scores: Tensor) -> Tensor:
        """[games, seats]"""
        return self.values(4 * scores / self.target - 2)
