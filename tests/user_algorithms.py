"""Algorithms and networks in ordinary PyTorch, which keep their state in all the places that people do."""

import collections
import copy
import dataclasses
import enum
import itertools
import logging
import random
import threading

import numpy as np
import torch
from torch import nn

import hearts_train
from hearts_agents import load


def reinforce_loss(algorithm, rollout):
    logits = algorithm.policy.logits(rollout.features)
    chosen = logits.log_softmax(1).gather(1, algorithm.tensor(rollout.cards[:, None])).squeeze(1)
    return -(algorithm.tensor(rollout.returns) * chosen).mean()


class Scheduled(hearts_train.Algorithm):
    def __init__(self, policy, betas=(0.9, 0.999), note=None, fused=False):
        super().__init__(policy)
        self.optimiser = torch.optim.Adam(policy.parameters(), 0.01, betas, fused=fused)
        self.schedule = torch.optim.lr_scheduler.ExponentialLR(self.optimiser, 0.5)

    def update(self, rollout, progress, rng):
        (rate,) = self.schedule.get_last_lr()
        self.optimiser.zero_grad()
        reinforce_loss(self, rollout).backward()
        self.optimiser.step()
        self.schedule.step()
        return {"rate": rate}


class Phase(enum.Enum):
    EARLY, LATE = 1, 2


@dataclasses.dataclass(slots=True)
class Moments:
    mean: float = 0.0


Sample = collections.namedtuple("Sample", "returns cards")


class Hoarder(hearts_train.Algorithm):
    """Each thing that it holds shows in a metric, and all of them in the loss."""

    def __init__(self, policy):
        super().__init__(policy)
        self.log, self.lock, self.phase, self.calls = logging.getLogger("hoarder"), threading.Lock(), Phase.EARLY, 0
        self.log_alpha, self.baselines = torch.zeros(1, requires_grad=True), [nn.Linear(52, 1)]
        self.rules = {"alpha": torch.optim.SGD([self.log_alpha], 0.1, momentum=0.9)}
        self.rules["baseline"] = torch.optim.RMSprop(self.baselines[0].parameters())
        self.schedules = (torch.optim.lr_scheduler.LambdaLR(self.rules["alpha"], lambda step: 1 / (1 + step)),)
        self.average, self.frozen = torch.optim.swa_utils.AveragedModel(policy), nn.Dropout().eval()
        self.replay, self.history, self.seen = collections.deque(maxlen=2), [], set()
        self.moments, self.counts, self.population = Moments(), np.zeros(52), []
        self.generators = np.random.default_rng(1), random.Random(2), torch.Generator().manual_seed(3)
        self.register_buffer("running", torch.zeros(()), persistent=False)
        self.opponent, self.late = load("random", 4), None
        self.lazy, ticks = nn.LazyLinear(1), 0

        def tick():
            nonlocal ticks
            return (ticks := ticks + 1)

        self.tick = tick

    def update(self, rollout, progress, rng):
        if self.late is None:  # made on first use
            self.late, self.numbers = nn.Linear(1, 1), itertools.count()
            self.late_rule, self.late_rng = torch.optim.Adam(self.late.parameters()), np.random.default_rng(5)
            self.late_schedule = torch.optim.lr_scheduler.StepLR(self.late_rule, 1, 0.5)
        phase, self.phase, self.calls = self.phase, Phase.LATE, self.calls + 1
        self.replay.append(rollout)
        self.history.append(Sample(torch.tensor(rollout.returns[:3]), rollout.cards[0]))
        self.population = [*self.population[-1:], copy.deepcopy(self.policy)]
        self.seen |= set(rollout.cards[:2].tolist())
        self.counts += np.bincount(rollout.cards, minlength=52)
        self.moments.mean = 0.5 * self.moments.mean + float(rollout.returns.mean())
        self.running = self.running + 1
        old, hands = self.replay[0], self.tensor(rollout.views.hand).float()
        fitted = self.baselines[0](hands).square().mean() + (self.log_alpha - 1).square() + self.late(torch.ones(1))
        fitted.backward()
        for rule in [*self.rules.values(), self.late_rule] * (self.calls % 2):  # gradients add up over two updates
            rule.step()
            rule.zero_grad()
        for schedule in (*self.schedules, self.late_schedule):
            schedule.step()
        self.average.update_parameters(self.policy)
        numpys, pythons, torchs = self.generators
        held = {
            "plain": self.calls + self.tick() + phase.value + next(self.numbers) + self.frozen.training,
            "kept": len(self.seen) + self.counts[0] + self.moments.mean + sum(s.returns[0] for s in self.history),
            "drawn": numpys.random() + pythons.random() + torch.rand((), generator=torchs) + self.late_rng.random(),
            "drawn globally": np.random.rand() + random.random() + torch.rand(()),  # noqa: NPY002
            "fitted": fitted.item() + self.running + self.lazy(hands).sum(),
            "networks": sum(
                each.logits(old.views)[old.views.legal].sum() for each in (self.population[0], self.average.module)
            ),
            "opponent": self.opponent.act_batch(old.views).sum(),
        }
        self.step(reinforce_loss(self, old) * (1 + sum(float(torch.as_tensor(v).detach()) for v in held.values()) % 1))
        return held


class WithGenerator(Scheduled):
    def __init__(self, policy):
        super().__init__(policy)
        self.helpers = {"rates": (0.5**step for step in range(100))}


class WithLateLambda(Scheduled):
    def update(self, rollout, progress, rng):
        self.weight = lambda: progress


class Patient(hearts_train.PPO):
    def __init__(self, policy, epochs=4, **settings):
        super().__init__(policy, epochs=epochs, **settings)

    def update(self, rollout, progress, rng):
        return super().update(rollout, progress, rng) | {"epochs": self.epochs}


class Compiling(hearts_train.PPO):
    def __init__(self, policy, **settings):
        super().__init__(policy, **settings)
        policy.network = torch.compile(policy.network, backend="eager")


class Ordinary(nn.Module):
    """It fails if it plays in train mode, or learns in eval mode."""

    def __init__(self, context_features, score_features, card_features, sizes=(4,), norm=True, compiled=False):
        super().__init__()
        rates = [rate.item() for rate in torch.linspace(0.1, 0.2, 2)]
        widths = (*sizes, 4) if isinstance(sizes, tuple) else None
        self.first = nn.LazyLinear(widths[0])
        body = nn.Sequential(nn.BatchNorm1d(widths[0]) if norm else nn.Identity(), nn.Dropout(rates[0]))
        self.body = torch.compile(body, backend="eager") if compiled else body
        self.mix, self.tied, self.logits = nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(widths[0], 52)
        self.tied.weight = self.mix.weight
        self.register_buffer("mask", torch.tensor([0, -torch.inf]))

    def forward(self, inputs):
        assert self.training == torch.is_grad_enabled()
        return self.logits(self.body(self.first(inputs.context))) * self.mask.softmax(0)[0]


class Forgetful(nn.Module):
    def __init__(self, context_features, score_features, card_features):
        super().__init__()
        self.projection, self.logits = torch.randn(context_features, 8), nn.Linear(8, 52)

    def forward(self, inputs):
        return self.logits(inputs.context @ self.projection)
