"""Deep Monte Carlo, as in DouZero (Zha et al., 2021): regress each card's value on the return that followed it.

    python train/examples/deep_monte_carlo.py --minutes 5

There is no policy gradient and no bootstrapping. All seats play the card with the best value, and now and then another.
"""

import argparse
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import hearts_agents
import hearts_env

NUM_ENVS, NUM_STEPS, MINIBATCH_SIZE = 192, 256, 1024
LEARNING_RATE, MAX_GRAD_NORM = 1e-3, 1.0
EPSILON, FINAL_EPSILON = 0.2, 0.02
POINTS_PER_UNIT = 8.0  # keeps the values near 1

ENCODING = hearts_env.Encoding("cards")
CONTEXT, CARD_FEATURES = ENCODING.slices["cards"].start, ENCODING.shapes["cards"][1]


class CardValues(nn.Module):
    """An MLP values the position and makes one vector for each suit. From that, a small head values each card."""

    def __init__(self, width: int = 128, card_width: int = 32) -> None:
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(CONTEXT, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.suits, self.card = nn.Linear(width, 4 * card_width), nn.Linear(CARD_FEATURES, card_width)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(card_width, card_width), nn.ReLU(), nn.Linear(card_width, 1))
        self.value = nn.Linear(width, 1)

    def forward(self, observation: Tensor, mask: Tensor) -> Tensor:
        summary = self.trunk(observation[:, :CONTEXT].float())
        rows, cards = mask.nonzero(as_tuple=True)
        features = observation[:, CONTEXT:].view(len(mask), 52, -1)[rows, cards].float()
        suits = self.suits(summary).view(4 * len(mask), -1).index_select(0, 4 * rows + cards // 13)
        scores = self.head(suits + self.card(features)).squeeze(1) + self.value(summary).squeeze(1)[rows]
        return torch.full(mask.shape, -1e9).index_put((rows, cards), scores)


@torch.no_grad()
def collect(
    env: hearts_env.BatchEnv, step: hearts_env.BatchStep, network: CardValues, epsilon: float
) -> tuple[list[Tensor], hearts_env.BatchStep]:
    """Play every seat for NUM_STEPS. Returns observations, actions and returns, and the step to go on from."""
    seen, outcomes = [], []
    for _ in range(NUM_STEPS):
        observation, mask = torch.from_numpy(step.observation), torch.from_numpy(step.action_mask)
        explores = torch.rand(NUM_ENVS) < epsilon
        action = torch.where(explores, torch.from_numpy(env.sample_actions()), network(observation, mask).argmax(1))
        seen.append((observation, action, mask.sum(1) > 1))
        mover, step = step.seat, env.step(action.numpy())
        outcomes.append((mover, step.rewards / POINTS_PER_UNIT, step.done))
    observation, action, had_a_choice = map(torch.stack, zip(*seen, strict=True))

    # A step's rewards are mostly for seats that moved earlier. This hands each seat its own.
    trajectories = hearts_env.SeatTrajectories(*map(np.stack, zip(*outcomes, strict=True)))
    usable = torch.from_numpy(trajectories.finished) & had_a_choice  # a hand that is still on has no return yet
    return [column[usable] for column in (observation, action, torch.from_numpy(trajectories.returns()))], step


def monte_carlo_loss(network: CardValues, observation: Tensor, action: Tensor, returns: Tensor) -> Tensor:
    # As the mask, the card that was played: no other needs a value here.
    values = network(observation, nn.functional.one_hot(action, 52)).gather(1, action[:, None]).squeeze(1)
    return (values - returns).square().mean()


def train(minutes: float, seed: int) -> CardValues:
    torch.manual_seed(seed)
    network = CardValues()
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    env = hearts_env.BatchEnv(NUM_ENVS, seed=seed, dtype="int8", reward="relative", observation="cards")
    step = env.reset()
    started, spent = time.monotonic(), 0.0
    while spent < 1:
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - spent)
        batch, step = collect(env, step, network, EPSILON + (FINAL_EPSILON - EPSILON) * spent)
        for rows in torch.randperm(len(batch[0])).split(MINIBATCH_SIZE):
            optimiser.zero_grad()
            monte_carlo_loss(network, *(column[rows] for column in batch)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), MAX_GRAD_NORM)
            optimiser.step()
        spent = (time.monotonic() - started) / (60 * minutes)
    return network


def as_agent(network: nn.Module) -> hearts_agents.Agent:
    @torch.no_grad()
    def best_cards(observation: Any, mask: Any) -> Tensor:
        return network(torch.from_numpy(observation), torch.from_numpy(mask)).argmax(1)

    return hearts_agents.from_policy(best_cards, "cards", batched=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--deals", type=int, default=2000, help="for the evaluation")
    args = parser.parse_args()
    agent = as_agent(train(args.minutes, args.seed))
    for result in hearts_agents.evaluate(agent, ["random", "heuristic", "expert-v1"], deals=args.deals).results:
        print(f"against {result.opponent}: {result.margin:+.2f} ± {result.margin_ci[1] - result.margin:.2f}")
