"""Observations, rewards, networks and algorithms as a user would write them, some with a fault."""

import numpy as np
import torch
from torch import nn

import hearts_env
import hearts_train


def hand_and_trick(view):
    features = np.zeros(105, np.float32)
    features[[*view.hand, *(52 + card for _, card in view.trick)]] = 1
    features[-1] = view.passing
    return features


@hearts_env.batched
def hand_and_trick_batched(views):
    return np.column_stack([views.hand, views.trick, views.passing])


def queen_only(points, scores, done):
    return -1.0 * (points >= 13)


@hearts_env.batched
def queen_only_batched(points, scores, done):
    return -1.0 * (points >= 13)


def final_margin(points, scores, done):
    return done * (scores.mean() - scores)


class Flat(nn.Module):
    """The least that a network can be: all 52 logits, and no summary."""

    flat = True

    def __init__(self, context_features, score_features, card_features):
        super().__init__()
        self.logits = nn.Sequential(nn.Dropout(0.1), nn.Linear(context_features, 52))

    def forward(self, inputs):
        return self.logits(inputs.context)


class Reinforce(hearts_train.Algorithm):
    """With a baseline that has an optimiser of its own."""

    def __init__(self, policy, minibatches, scale=0.1):
        super().__init__(policy)
        self.minibatches, self.scale, self.baseline = minibatches, scale, nn.Linear(52, 1)
        self.fitter = torch.optim.Adam(self.baseline.parameters(), 0.01)

    def update(self, rollout, progress, rng):
        for rows in rollout.minibatches(self.minibatches, rng):
            views = rollout.views[rows]
            errors = self.tensor(rollout.returns[rows]) - self.baseline(self.tensor(views.hand).float()).squeeze(1)
            self.fitter.zero_grad()
            errors.square().mean().backward()
            self.fitter.step()
            chosen = self.policy.logits(views).log_softmax(1).gather(1, self.tensor(rollout.cards[rows, None]))
            self.step(-(self.scale * errors.detach() * chosen.squeeze(1)).mean())
        return {"baseline_error": errors.square().mean()}


class LoudPPO(hearts_train.PPO):
    def __init__(self, policy, loudness=1, **settings):
        super().__init__(policy, **settings)
        self.loudness = loudness

    def update(self, rollout, progress, rng):
        return super().update(rollout, progress, rng) | {"loudness": self.loudness}


def growing(view):
    return np.zeros(1 + len(view.plays))


def late_nan(view):
    return [np.nan if len(view.plays) > 20 else 0.0]


@hearts_env.batched
def one_row(views):
    return np.zeros((1, 5))


def one_number(points, scores, done):
    return 1.0


def nan_at_the_end(points, scores, done):
    return points * (np.nan if done else 1)


class Narrow(Flat):
    def forward(self, inputs):
        return super().forward(inputs)[:, :51]


class NanNetwork(Flat):
    def forward(self, inputs):
        return super().forward(inputs) * torch.nan


class NanLoss(hearts_train.Algorithm):
    def update(self, rollout, progress, rng):
        self.step(self.policy.logits(rollout.views).mean() * torch.nan)


class NanWeights(hearts_train.Algorithm):
    def update(self, rollout, progress, rng):
        self.policy.holders.weight.data.fill_(torch.nan)


class Typo(hearts_train.Algorithm):
    def update(self, rollout, progress, rng):
        return rollout.reutrns
