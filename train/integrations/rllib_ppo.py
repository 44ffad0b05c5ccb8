"""PPO from RLlib, with its env runner and learner driven in this process.

    pip install ".[rllib]" && python train/integrations/rllib_ppo.py

Starting Ray can contact a cloud metadata address, so this script never starts it. To use a cluster, drop the
environment variable below and call `config.build_algo()`.
"""

import os

os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # read on import; any call that needs a cluster now fails instead

from typing import Any

from harness import ENTROPY, ENV_OPTIONS, GAE_LAMBDA, LEARNING_RATE, greedy_agent, masked, mlp, run, updates
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import DEFAULT_MODULE_ID, Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from torch import Tensor

from hearts_agents import Agent

NUM_ENVS, STEPS = 64, 64


class MaskedModule(TorchRLModule, ValueFunctionAPI):  # type: ignore[misc]
    """RLlib's example masking module wants the key "observations"; this one reads the env's own keys."""

    def setup(self) -> None:
        self.actor, self.critic = mlp(52), mlp(1)

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: masked(self.actor(seen["observation"]), seen["action_mask"])}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(1)


def ppo_config(seed: int, gae_lambda: float) -> Any:
    return (
        PPOConfig()
        # The default vf_clip_param, 10, would stop the critic from learning what Q♠ costs.
        .training(gamma=1.0, lambda_=gae_lambda, lr=LEARNING_RATE, entropy_coeff=ENTROPY, vf_clip_param=1000.0)
        .training(use_kl_loss=False, clip_param=0.2)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=NUM_ENVS)
        .debugging(seed=seed)
    )


def learn(runner: Any, learner: Any, trained: Any, minutes: float, **sample: int) -> None:
    for _ in updates(minutes):
        runner.module.set_state(trained.get_state())
        episodes = runner.sample(**sample)
        runner.get_metrics()  # also frees the finished episodes
        learner.update(episodes=episodes, num_epochs=3, minibatch_size=512, shuffle_batch_per_epoch=True)


def train(minutes: float, seed: int, gae_lambda: float = GAE_LAMBDA) -> Agent:
    config = (
        ppo_config(seed, gae_lambda)
        .environment("hearts_agents:Hearts-v0", env_config=ENV_OPTIONS, disable_env_checking=True)
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
    )
    runner = SingleAgentEnvRunner(config=config)
    learner = config.build_learner(spaces=runner.get_spaces())
    trained = learner.module[DEFAULT_MODULE_ID]
    learn(runner, learner, trained, minutes, num_timesteps=NUM_ENVS * STEPS)
    return greedy_agent(trained.actor, "RLlib PPO")


if __name__ == "__main__":
    run(train)
