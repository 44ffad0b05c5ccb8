"""Multi-agent PPO from RLlib: all four seats share one policy, and it learns from every seat's moves.

    pip install ".[rllib]" && python train/integrations/rllib_selfplay.py

As in rllib_ppo.py, the env runner and the learner are driven in this process, and Ray is never started.
"""

from typing import Any

from harness import GAE_LAMBDA, greedy_agent, run
from rllib_ppo import NUM_ENVS, MaskedModule, learn, ppo_config  # first, as it stops Ray from connecting

# isort: split
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner

import hearts_env
from hearts_agents import Agent

SHARED = "shared"


class TurnBased(MultiAgentEnv):  # type: ignore[misc]
    """Only the seat on turn is observed, but every seat is paid at every step. RLlib adds up each one's rewards."""

    def __init__(self, config: Any = None) -> None:
        super().__init__()
        self.env = hearts_env.raw_env(reward="trick")
        self.agents, self.possible_agents = self.env.possible_agents.copy(), self.env.possible_agents
        self.observation_spaces, self.action_spaces = self.env.observation_spaces, self.env.action_spaces

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        self.env.reset(seed)
        self.moved: set[str] = set()
        return self._observe([self.env.agent_selection]), {}

    def step(self, actions: dict[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        self.moved.add(self.env.agent_selection)
        self.env.step(actions[self.env.agent_selection])
        over = any(self.env.terminations.values())
        rewards = {agent: self.env.rewards[agent] for agent in self.moved}  # nobody is paid before their first move
        observations = self._observe(self.possible_agents if over else [self.env.agent_selection])
        return observations, rewards, self.env.terminations | {"__all__": over}, {"__all__": False}, {}

    def _observe(self, agents: list[str]) -> dict[str, Any]:
        return {agent: self.env.observe(agent) for agent in agents}


def train(minutes: float, seed: int, gae_lambda: float = GAE_LAMBDA) -> Agent:
    config = (
        ppo_config(seed, gae_lambda)
        .environment(TurnBased, disable_env_checking=True)
        .multi_agent(policies={SHARED}, policy_mapping_fn=lambda *_, **__: SHARED)
        .rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs={SHARED: RLModuleSpec(module_class=MaskedModule)}))
    )
    runner = MultiAgentEnvRunner(config=config)
    learner = config.build_learner(spaces=runner.get_spaces())
    # Whole hands: a seat's last move in a cut-off one would still be waiting for its reward.
    learn(runner, learner, learner.module, minutes, num_episodes=2 * NUM_ENVS)
    return greedy_agent(learner.module[SHARED].actor, "RLlib PPO by self-play")


if __name__ == "__main__":
    run(train)
