"""PPO from TorchRL, on the single-seat vector env.

    pip install ".[torchrl]" && python train/recipes/torchrl_ppo.py

Over the AEC env three rows in four are idle seats, and dropping them drops their rewards. Here every row is a decision.
"""

import gymnasium
import torch
from harness import ENTROPY, ENV_OPTIONS, GAE_LAMBDA, LEARNING_RATE, greedy_agent, mlp, run, updates
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from hearts_agents import Agent

TABLES, STEPS = 128, 32


def train(minutes: float, seed: int, gae_lambda: float = GAE_LAMBDA) -> Agent:
    tables = gymnasium.make_vec("hearts_agents:Hearts-v0", TABLES, **ENV_OPTIONS)
    env = GymWrapper(tables, categorical_action_encoding=True)
    env.set_seed(seed)
    logits = mlp(52)
    actor = ProbabilisticActor(
        TensorDictSequential(
            TensorDictModule(logits, ["observation"], ["logits"]),
            TensorDictModule(lambda mask: mask.bool(), ["action_mask"], ["mask"]),
        ),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        distribution_kwargs={"neg_inf": -1e9},
        return_log_prob=True,
    )
    critic = ValueOperator(mlp(1), ["observation"])
    add_advantages = GAE(gamma=1.0, lmbda=gae_lambda, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=ENTROPY, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo.parameters(), LEARNING_RATE)
    collector = Collector(env, actor, frames_per_batch=TABLES * STEPS, auto_register_policy_transforms=False)
    for _, batch in zip(updates(minutes), collector, strict=False):
        with torch.no_grad():
            steps = add_advantages(batch).reshape(-1)
        for _ in range(2):
            for rows in torch.randperm(len(steps)).split(512):
                losses = ppo(steps[rows])
                optimiser.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
                optimiser.step()
    collector.shutdown()
    return greedy_agent(logits, "TorchRL PPO")


if __name__ == "__main__":
    run(train)
