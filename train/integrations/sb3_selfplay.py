"""Self-play with sb3-contrib: one MaskablePPO learns in one seat, against frozen snapshots of itself in the others.

    pip install ".[sb3]" && python train/integrations/sb3_selfplay.py

SB3 follows one agent. PettingZoo's SB3 tutorial lets it play every seat in turn instead, which runs here without an
error and loses most of the points: see docs/integrations.md.
"""

import collections

from harness import ENV_OPTIONS, GAE_LAMBDA, run, updates
from sb3_ppo import NUM_ENVS, STEPS, as_agent, new_model

from hearts_agents import Agent
from hearts_agents.sb3 import HeartsVecEnv

SNAPSHOT_EVERY, SNAPSHOTS_KEPT = 10, 3  # each snapshot in the pool splits the opponents' batches further


def train(minutes: float, seed: int, gae_lambda: float = GAE_LAMBDA) -> Agent:
    env = HeartsVecEnv(NUM_ENVS, flat=True, **ENV_OPTIONS)
    model = new_model(env, seed, gae_lambda)
    pool: collections.deque[Agent] = collections.deque(maxlen=SNAPSHOTS_KEPT)
    for update, _ in enumerate(updates(minutes)):
        if update % SNAPSHOT_EVERY == 0:
            snapshot = model.policy_class(
                model.observation_space, model.action_space, model.lr_schedule, **model.policy_kwargs
            )
            snapshot.load_state_dict(model.policy.state_dict())
            pool.append(as_agent(snapshot, "snapshot", deterministic=False))
            env.env_method("set_opponents", list(pool))
        model.learn(NUM_ENVS * STEPS, reset_num_timesteps=False)
    return as_agent(model.policy, "MaskablePPO by self-play")


if __name__ == "__main__":
    run(train)
