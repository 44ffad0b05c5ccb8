"""A run's parts without a folder, for tests that look inside an update."""

import numpy as np
import torch

from hearts_agents import load
from hearts_agents.neural.network import load_weights, under, weights_of
from hearts_train.runs.building import built
from hearts_train.runs.identity import names_in
from hearts_train.runs.planning import first_network
from hearts_train.update import Update

CPU = torch.device("cpu")


class InMemory:
    def __init__(self, config, **changes):
        self.config = config = config.updated(changes)
        spec, weights = first_network(config)
        league, teachers = ([load(name, 0) for name in names_in(config, key)] for key in ("league_agents", "teacher"))
        self.selfplay, self.algorithm = built(config, spec, CPU, league, *teachers)
        self.policy, self.league, self.reward = self.selfplay.policy, self.selfplay.league, self.selfplay.reward
        load_weights(self.policy, under("learner.policy.", weights))
        self.updates = self.decisions = 0

    def collected(self):
        return self.selfplay.collect(Update(0), np.random.default_rng(0))

    def update(self):
        update = Update(self.config.seed, self.updates, self.updates * self.config.num_envs)
        with update.seeded(CPU) as rng:
            rollout = self.selfplay.collect(update, rng)
            self.updates, self.decisions = self.updates + 1, self.decisions + len(rollout)
            return self.algorithm.learn_from(rollout, update, rng) | self.league.metrics()

    def weights(self):
        return weights_of(self.algorithm)
