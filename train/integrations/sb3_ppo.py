"""MaskablePPO from sb3-contrib, on the batched engine.

    pip install ".[sb3]" && python train/integrations/sb3_ppo.py

It reads masks only from `action_masks()` and refuses a Gymnasium VectorEnv, so it gets `HeartsVecEnv`. SB3's plain
`evaluate_policy` ignores masks, so it stops at an illegal card: evaluate with the arena, as here.
"""

from typing import Any

from harness import ENTROPY, ENV_OPTIONS, GAE_LAMBDA, LEARNING_RATE, WIDTH, run, updates
from sb3_contrib import MaskablePPO
from torch import nn

from hearts_agents import Agent, from_policy
from hearts_agents.sb3 import HeartsVecEnv

NUM_ENVS, STEPS = 128, 32


def as_agent(policy: Any, name: str, encoding: str = "compact", deterministic: bool = True) -> Agent:
    def choose(observation: Any, mask: Any) -> Any:
        return policy.predict(observation, action_masks=mask, deterministic=deterministic)[0]

    return from_policy(choose, encoding, batched=True, name=name)


def train(minutes: float, seed: int, gae_lambda: float = GAE_LAMBDA) -> Agent:
    model = MaskablePPO(
        "MlpPolicy",
        HeartsVecEnv(NUM_ENVS, flat=True, **ENV_OPTIONS),
        n_steps=STEPS,
        batch_size=512,
        n_epochs=2,
        gamma=1.0,
        gae_lambda=gae_lambda,
        learning_rate=LEARNING_RATE,
        ent_coef=ENTROPY,
        policy_kwargs={"net_arch": [WIDTH, WIDTH], "activation_fn": nn.ReLU},
        seed=seed,
    )
    for _ in updates(minutes):
        model.learn(NUM_ENVS * STEPS, reset_num_timesteps=False)
    return as_agent(model.policy, "MaskablePPO")


if __name__ == "__main__":
    run(train)
