"""PPO from Tianshou, on the Gymnasium env.

    pip install ".[tianshou]" && python train/integrations/tianshou_ppo.py

Over the AEC env, Tianshou gives the final reward only to the seat that acts last, so most returns are wrong. Its stock
actors also ignore the mask; the one here applies it.
"""

from typing import Any

import gymnasium
import torch
from harness import ENTROPY, ENV_OPTIONS, GAE_LAMBDA, LEARNING_RATE, greedy_agent, masked, mlp, run, updates
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.torch_utils import policy_within_training_step
from torch import Tensor, nn

from hearts_agents import Agent

NUM_ENVS, STEPS = 64, 64


class Actor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.logits = mlp(52)

    def forward(self, seen: Any, state: None = None, info: Any = None) -> tuple[Tensor, None]:
        return masked(self.logits(torch.as_tensor(seen.observation)), seen.action_mask), state


class Critic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.value = mlp(1)

    def forward(self, seen: Any) -> Tensor:
        return self.value(torch.as_tensor(seen.observation))


def train(minutes: float, seed: int, gae_lambda: float = GAE_LAMBDA) -> Agent:
    envs = DummyVectorEnv([lambda: gymnasium.make("hearts_agents:Hearts-v0", **ENV_OPTIONS)] * NUM_ENVS)
    envs.seed(seed * NUM_ENVS)
    actor = Actor()
    policy = ProbabilisticActorPolicy(
        actor=actor,
        dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
        action_space=envs.action_space[0],
        action_scaling=False,
    )
    optimiser = AdamOptimizerFactory(lr=LEARNING_RATE)
    ppo = PPO(policy=policy, critic=Critic(), optim=optimiser, gamma=1.0, gae_lambda=gae_lambda, ent_coef=ENTROPY)
    collector = Collector(ppo, envs, VectorReplayBuffer(NUM_ENVS * STEPS, NUM_ENVS))
    collector.reset()
    with policy_within_training_step(policy):
        for _ in updates(minutes):
            collector.collect(n_step=NUM_ENVS * STEPS)
            ppo.update(collector.buffer, batch_size=512, repeat=3)
            collector.reset_buffer(keep_statistics=True)
    return greedy_agent(actor.logits, "Tianshou PPO")


if __name__ == "__main__":
    run(train)
