"""Magnetic mirror descent (Sokota et al., 2023) by self-play.

    python train/examples/magnetic_mirror_descent.py --minutes 5

Each update looks for the policy with the best advantage that stays near two others: the policy that played, and a
fixed "magnet", here the uniform one. The magnet damps the cycling of self-play, and its strength is annealed.
"""

import argparse
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import hearts_agents
import hearts_env

NUM_ENVS, NUM_STEPS, MINIBATCH_SIZE = 256, 128, 1024
LEARNING_RATE, MAX_GRAD_NORM = 2e-3, 0.5
GAE_LAMBDA, VF_COEF = 0.9, 0.5
MAGNET_COEF, FINAL_MAGNET_COEF, PROXIMAL_COEF = 0.05, 0.005, 0.5  # the last is 1 over the mirror step's size
POINTS_PER_UNIT = 8.0  # keeps the values near 1

ENCODING = hearts_env.Encoding("cards")
CONTEXT, CARD_FEATURES = ENCODING.slices["cards"].start, ENCODING.shapes["cards"][1]


class ActorCritic(nn.Module):
    """An MLP makes one vector for each suit. A small head scores each legal card from its features and that vector."""

    def __init__(self, width: int = 128, card_width: int = 32) -> None:
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(CONTEXT, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.suits, self.card = nn.Linear(width, 4 * card_width), nn.Linear(CARD_FEATURES, card_width)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(card_width, card_width), nn.ReLU(), nn.Linear(card_width, 1))
        self.value = nn.Linear(width, 1)

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        summary = self.trunk(observation[:, :CONTEXT].float())
        rows, cards = mask.nonzero(as_tuple=True)
        features = observation[:, CONTEXT:].view(len(mask), 52, -1)[rows, cards].float()
        suits = self.suits(summary).view(4 * len(mask), -1).index_select(0, 4 * rows + cards // 13)
        scores = self.head(suits + self.card(features)).squeeze(1)
        return torch.full(mask.shape, -1e9).index_put((rows, cards), scores), self.value(summary).squeeze(1)


@torch.no_grad()
def collect(
    env: hearts_env.BatchEnv, step: hearts_env.BatchStep, network: ActorCritic
) -> tuple[dict[str, Tensor], hearts_env.BatchStep]:
    """Let the network play every seat for NUM_STEPS. Returns the moves to learn from, and the step to go on from."""
    seen, outcomes = [], []
    for _ in range(NUM_STEPS):
        observation, mask = torch.from_numpy(step.observation), torch.from_numpy(step.action_mask)
        logits, value = network(observation, mask)
        log_policy = logits.log_softmax(1)
        action = (log_policy - torch.rand_like(logits).log().neg().log().clamp(-20, 20)).argmax(1)  # the Gumbel trick
        seen.append((observation, mask, action, log_policy, value))
        mover, step = step.seat, env.step(action.numpy())
        outcomes.append((mover, step.rewards / POINTS_PER_UNIT, step.done))
    observation, mask, action, log_policy, value = map(torch.stack, zip(*seen, strict=True))

    # A step's rewards are mostly for seats that moved earlier. This hands each seat its own.
    trajectories = hearts_env.SeatTrajectories(*map(np.stack, zip(*outcomes, strict=True)))
    advantage = torch.from_numpy(trajectories.advantages(value.numpy(), GAE_LAMBDA))
    batch = {"observation": observation, "mask": mask, "action": action, "log_policy": log_policy}
    batch |= {"advantage": advantage, "return": advantage + value}
    return {name: column[torch.from_numpy(trajectories.complete)] for name, column in batch.items()}, step


def mmd_loss(network: ActorCritic, batch: dict[str, Tensor], magnet_coef: float) -> Tensor:
    logits, value = network(batch["observation"], batch["mask"])
    policy, log_policy = logits.softmax(1), logits.log_softmax(1)
    log_change = (log_policy - batch["log_policy"]) * batch["mask"]
    log_magnet = -batch["mask"].sum(1, keepdim=True).log()
    advantage = (batch["advantage"] - batch["advantage"].mean()) / (batch["advantage"].std(correction=0) + 1e-8)
    gain = (log_change.gather(1, batch["action"][:, None]).squeeze(1).exp() * advantage).mean()
    kl_to_magnet = (policy * (log_policy - log_magnet)).sum(1).mean()
    kl_to_previous = (policy * log_change).sum(1).mean()
    value_loss = (value - batch["return"]).square().mean()
    return -gain + magnet_coef * kl_to_magnet + PROXIMAL_COEF * kl_to_previous + VF_COEF * value_loss


def train(minutes: float, seed: int) -> ActorCritic:
    torch.manual_seed(seed)
    network = ActorCritic()
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    env = hearts_env.BatchEnv(NUM_ENVS, seed=seed, dtype="int8", reward="relative", observation="cards")
    step = env.reset()
    started, spent = time.monotonic(), 0.0
    while spent < 1:
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - spent)
        magnet_coef = MAGNET_COEF + (FINAL_MAGNET_COEF - MAGNET_COEF) * spent
        batch, step = collect(env, step, network)
        for rows in torch.randperm(len(batch["action"])).split(MINIBATCH_SIZE):
            optimiser.zero_grad()
            mmd_loss(network, {name: column[rows] for name, column in batch.items()}, magnet_coef).backward()
            nn.utils.clip_grad_norm_(network.parameters(), MAX_GRAD_NORM)
            optimiser.step()
        spent = (time.monotonic() - started) / (60 * minutes)
    return network


def as_agent(network: nn.Module) -> hearts_agents.Agent:
    @torch.no_grad()
    def best_cards(observation: Any, mask: Any) -> Tensor:
        return network(torch.from_numpy(observation), torch.from_numpy(mask))[0].argmax(1)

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
