"""Self-play with sb3-contrib: one MaskablePPO learns in one seat, and its policy also plays the others.

    pip install ".[sb3]" && python train/integrations/sb3_selfplay.py

SB3 follows one agent. PettingZoo's SB3 tutorial lets it play every seat in turn instead, which runs here without an
error and loses most of the points: see docs/integrations.md.
"""

from typing import Any

import torch
from harness import ENV_OPTIONS, GAE_LAMBDA, run, updates
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_ppo import as_agent
from torch import Tensor, nn

from hearts_agents import Agent
from hearts_agents.sb3 import HeartsVecEnv
from hearts_env import Encoding

NUM_ENVS, STEPS, BATCH_SIZE = 512, 16, 512
LEARNING_RATE, ENTROPY = 2e-3, 0.02
WIDTH, CARD_WIDTH = 128, 32
POINTS_PER_UNIT = 8.0  # the values are in points, and the network's numbers should stay near 1
ENCODING = Encoding("cards")
CONTEXT, CARD_FEATURES = ENCODING.slices["cards"].start, ENCODING.shapes["cards"][1]


class CardScorer(nn.Module):
    """In the place of SB3's MlpExtractor. One small network scores every card, so no card is learnt by itself."""

    latent_dim_pi, latent_dim_vf = 52, WIDTH

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(CONTEXT, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.suits, self.card = nn.Linear(WIDTH, 4 * CARD_WIDTH), nn.Linear(CARD_FEATURES, CARD_WIDTH)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(CARD_WIDTH, CARD_WIDTH), nn.ReLU(), nn.Linear(CARD_WIDTH, 1))

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        summary, cards = self.trunk(observation[:, :CONTEXT]), observation[:, CONTEXT:].unflatten(1, (52, -1))
        rows, held = cards.sum(2).nonzero(as_tuple=True)  # only a card in the hand has features
        suits = self.suits(summary).view(-1, CARD_WIDTH).index_select(0, 4 * rows + held // 13)
        scores = self.head(suits + self.card(cards[rows, held])).squeeze(1)
        return torch.zeros_like(cards[:, :, 0]).index_put((rows, held), scores), POINTS_PER_UNIT * summary

    def forward_actor(self, observation: Tensor) -> Tensor:
        return self(observation)[0]

    def forward_critic(self, observation: Tensor) -> Tensor:
        return self(observation)[1]


class CardPolicy(MaskableActorCriticPolicy):  # type: ignore[misc]
    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = CardScorer()

    def _get_action_dist_from_latent(self, latent_pi: Tensor) -> Any:
        return self.action_dist.proba_distribution(action_logits=latent_pi)  # they are the logits already


def train(minutes: float, seed: int, gae_lambda: float = GAE_LAMBDA) -> Agent:
    env = HeartsVecEnv(NUM_ENVS, flat=True, observation="cards", dtype="int8", **ENV_OPTIONS)
    model = MaskablePPO(
        CardPolicy,
        env,
        n_steps=STEPS,
        batch_size=BATCH_SIZE,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=gae_lambda,
        ent_coef=ENTROPY,
        vf_coef=0.5 / POINTS_PER_UNIT**2,
        policy_kwargs={"ortho_init": False},
        seed=seed,
    )
    env.env_method("set_opponents", as_agent(model.policy, "itself", "cards", deterministic=False))
    for spent in updates(minutes):
        model.lr_schedule = lambda _, spent=spent: LEARNING_RATE * (1 - spent)
        model.learn(NUM_ENVS * STEPS, reset_num_timesteps=False)
    return as_agent(model.policy, "MaskablePPO by self-play", "cards")


if __name__ == "__main__":
    run(train)
