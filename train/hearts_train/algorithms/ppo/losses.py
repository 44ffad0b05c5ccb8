"""The terms of the loss. `weights` sum to about 1 over a minibatch, so that `values @ weights` is its mean."""

import torch
from torch import Tensor
from torch.nn import functional

from hearts_agents.neural.spec import POINTS_PER_UNIT
from hearts_train.selfplay.rollout import DUEL_TEMPERATURE


def clipped_surrogate(log_ratio: Tensor, advantages: Tensor, clip_range: float, weights: Tensor) -> Tensor:
    """PPO's policy loss, L^CLIP of Schulman et al. (2017) with its sign turned."""
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratio * advantages, clipped * advantages) @ weights


def policy_entropy(probabilities: Tensor, log_probabilities: Tensor, weights: Tensor) -> Tensor:
    return -(probabilities * log_probabilities).sum(1) @ weights


def squared_error(predicted: Tensor, points: Tensor) -> Tensor:
    return ((predicted - points) / POINTS_PER_UNIT).square()


def kl_divergence(target: Tensor, log_probabilities: Tensor, weights: Tensor) -> Tensor:
    return (target.xlogy(target) - target * log_probabilities).sum(1) @ weights


def duel_loss(logits: Tensor, cards: Tensor, margins: Tensor) -> Tensor:
    """The logistic loss of naming each winner, weighted by its margin, and summed.

    At its minimum the card with the higher mean reward has the higher logit, however rarely it wins.
    """
    favourite, rival = logits.gather(1, cards).unbind(1)
    return (
        DUEL_TEMPERATURE * margins.abs() @ functional.softplus(margins.sign() * (rival - favourite) / DUEL_TEMPERATURE)
    )


@torch.no_grad()
def step_size(log_ratio: Tensor, clip_range: float, weights: Tensor) -> dict[str, Tensor]:
    """How far the policy has moved from the one that played."""
    ratio = log_ratio.exp()
    return {
        "approx_kl": (ratio - 1 - log_ratio) @ weights,
        "clip_fraction": (ratio != ratio.clamp(1 - clip_range, 1 + clip_range)).float() @ weights,
    }
