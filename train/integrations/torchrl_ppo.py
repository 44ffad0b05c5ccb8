"""PPO from TorchRL, on the single-seat vector env.

    pip install ".[torchrl]" && python train/integrations/torchrl_ppo.py

Over the AEC env three rows in four are idle seats, and dropping them drops their rewards. Here every row is a decision.
"""

import gymnasium
import torch
from harness import ENTROPY, ENV_OPTIONS, FEATURES, GAE_LAMBDA, LEARNING_RATE, greedy_agent, mlp, run, updates
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.data import Binary, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from hearts_agents import Agent

NUM_ENVS, STEPS = 128, 32


class HeartsEnvs(EnvBase):  # type: ignore[misc]
    """The vector env for TorchRL, whose own GymWrapper plays unmasked random cards while it is being built."""

    def __init__(self, seed: int) -> None:
        super().__init__(batch_size=[NUM_ENVS])
        self.envs = gymnasium.make_vec("hearts_agents:Hearts-v0", NUM_ENVS, **ENV_OPTIONS)
        mask = Binary(52, (NUM_ENVS, 52), dtype=torch.bool)
        self.observation_spec = Composite(observation=Unbounded((NUM_ENVS, FEATURES)), mask=mask, shape=(NUM_ENVS,))
        self.action_spec = Categorical(52, (NUM_ENVS,))
        self.reward_spec = Unbounded((NUM_ENVS, 1))
        self._set_seed(seed)

    def _set_seed(self, seed: int | None) -> None:
        self.seen, _ = self.envs.reset(seed=seed)

    def _reset(self, tensordict: TensorDict | None) -> TensorDict:
        """A finished table has already been dealt again."""
        return TensorDict(
            observation=self.seen["observation"], mask=self.seen["action_mask"] == 1, batch_size=[NUM_ENVS]
        )

    def _step(self, tensordict: TensorDict) -> TensorDict:
        self.seen, rewards, terminated, truncated, _ = self.envs.step(tensordict["action"].numpy())
        done = (terminated | truncated)[:, None]
        return self._reset(None).update(
            {"reward": rewards[:, None].astype("float32"), "done": done, "terminated": done}
        )


def train(minutes: float, seed: int, gae_lambda: float = GAE_LAMBDA) -> Agent:
    logits = mlp(52)
    actor = ProbabilisticActor(
        TensorDictModule(logits, ["observation"], ["logits"]),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        distribution_kwargs={"neg_inf": -1e9},
        return_log_prob=True,
    )
    critic = ValueOperator(mlp(1), ["observation"])
    add_advantages = GAE(gamma=1.0, lmbda=gae_lambda, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=ENTROPY, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo.parameters(), LEARNING_RATE)
    collector = Collector(
        HeartsEnvs(seed), actor, frames_per_batch=NUM_ENVS * STEPS, auto_register_policy_transforms=False
    )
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
