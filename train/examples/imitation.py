"""Imitation from records: learn to name the card that a strong player chose.

    python train/examples/imitation.py --minutes 5                          # records champion-v1 first
    python train/examples/imitation.py --records hands.jsonl --player Ann   # or learns from your own

The time includes making or reading the records, which gets at most half of it.
"""

import argparse
import itertools
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import hearts_agents
import hearts_env
from hearts_env.records import Record, read_records, to_arrays

MINIBATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 512, 3e-3, 0.1
RECORDS_AT_ONCE, MOST_RECORDS = 120, 100_000

ENCODING = hearts_env.Encoding("clues")
CONTEXT, CARD_FEATURES = ENCODING.slices["cards"].start, ENCODING.shapes["cards"][1]


class Pupil(nn.Module):
    """An MLP makes one vector for each suit. A small head scores each legal card from its features and that vector."""

    def __init__(self, width: int = 128, card_width: int = 32) -> None:
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(CONTEXT, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.suits, self.card = nn.Linear(width, 4 * card_width), nn.Linear(CARD_FEATURES, card_width)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(card_width, card_width), nn.ReLU(), nn.Linear(card_width, 1))

    def forward(self, observation: Tensor, mask: Tensor) -> Tensor:
        summary = self.trunk(observation[:, :CONTEXT].float())
        rows, cards = mask.nonzero(as_tuple=True)
        features = observation[:, CONTEXT:].view(len(mask), 52, -1)[rows, cards].float()
        suits = self.suits(summary).view(4 * len(mask), -1).index_select(0, 4 * rows + cards // 13)
        scores = self.head(suits + self.card(features)).squeeze(1)
        return torch.full(mask.shape, -1e9).index_put((rows, cards), scores)


def load_moves(records: Iterator[Record], player: str | None, deadline: float) -> list[Any]:
    """Observations, masks and cards. Every feature is 0 or 1, so eight are packed into a byte."""
    parts = []
    while some := list(itertools.islice(records, RECORDS_AT_ONCE)):
        moves = to_arrays(some, "clues", "int8")
        wanted = ~moves["forced"]  # a forced move shows no preference
        if player is not None:
            wanted &= moves["player"] == player
        parts.append(
            (np.packbits(moves["observation"][wanted], 1), moves["action_mask"][wanted], moves["action"][wanted])
        )
        if time.monotonic() > deadline:
            break
    if not sum(len(cards) for _, _, cards in parts):
        raise SystemExit(f"These records hold no choice of {player or 'anyone'}.")
    return list(map(np.concatenate, zip(*parts, strict=True)))


def train(minutes: float, seed: int, path: str | None = None, player: str | None = None) -> Pupil:
    torch.manual_seed(seed)
    rng, deadline = np.random.default_rng(seed), time.monotonic() + 60 * minutes
    records = read_records(path) if path else hearts_agents.play_records(["champion-v1"] * 4, MOST_RECORDS, seed=seed)
    packed, masks, cards = load_moves(records, player, deadline - 30 * minutes)
    print(f"learning from {len(cards):,} moves")

    network = Pupil()
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    started = time.monotonic()
    while (now := time.monotonic()) < deadline:
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (deadline - now) / (deadline - started)
        rows = rng.integers(len(cards), size=MINIBATCH_SIZE)
        observation = torch.from_numpy(np.unpackbits(packed[rows], 1, ENCODING.size))
        logits = network(observation, torch.from_numpy(masks[rows]))
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, torch.from_numpy(cards[rows])).backward()
        optimiser.step()
    return network


def as_agent(network: nn.Module) -> hearts_agents.Agent:
    @torch.no_grad()
    def best_cards(observation: Any, mask: Any) -> Tensor:
        return network(torch.from_numpy(observation), torch.from_numpy(mask)).argmax(1)

    return hearts_agents.from_policy(best_cards, "clues", batched=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--deals", type=int, default=2000, help="for the evaluation")
    parser.add_argument("--records", help="a file of four-player records")
    parser.add_argument("--player", help="learn only from the moves of this name")
    args = parser.parse_args()
    agent = as_agent(train(args.minutes, args.seed, args.records, args.player))
    for result in hearts_agents.evaluate(agent, ["random", "heuristic", "expert-v1"], deals=args.deals).results:
        print(f"against {result.opponent}: {result.margin:+.2f} ± {result.margin_ci[1] - result.margin:.2f}")
