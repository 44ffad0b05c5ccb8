"""What the scripts share: the env's options, a small network, and a command line that trains and then evaluates."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import click
import torch
from torch import Tensor, nn

from hearts_agents import Agent, evaluate, from_policy
from hearts_env import Encoding
from hearts_train.cli.printing import print_evaluation

# "raise" turns a learner that ignores the mask into an error, where the default would score it as a forfeit.
ENV_OPTIONS: dict[str, Any] = {"opponents": ["random", "heuristic"], "reward": "trick", "on_illegal": "raise"}
FEATURES = Encoding("compact").size
WIDTH = 128
LEARNING_RATE = 1e-3
ENTROPY = 0.01
GAE_LAMBDA = 0.9


def mlp(outputs: int) -> nn.Module:
    layers = nn.Linear(FEATURES, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs)
    return nn.Sequential(*layers)


def masked(logits: Tensor, mask: Any) -> Tensor:
    return logits.masked_fill(torch.as_tensor(mask) == 0, -1e9)


def greedy_agent(actor: nn.Module, name: str) -> Agent:
    def choose(observation: Any, mask: Any) -> Tensor:
        return masked(actor(torch.from_numpy(observation)), mask).argmax(1)

    return from_policy(choose, batched=True, name=name)


def updates(minutes: float) -> Iterator[float]:
    """Go round at least once, and then until the time is up. Yields the share of it that is spent."""
    start = time.monotonic()
    yield 0.0
    while (spent := (time.monotonic() - start) / 60) < minutes:
        yield spent / minutes


def run(train: Callable[[float, int], Agent]) -> None:
    @click.command()
    @click.option("--minutes", default=5.0, show_default=True)
    @click.option("--seed", default=0, show_default=True)
    @click.option("--deals", default=1000, show_default=True, help="For the evaluation.")
    def main(minutes: float, seed: int, deals: int) -> None:
        torch.manual_seed(seed)
        print_evaluation(evaluate(train(minutes, seed), ["random", "heuristic"], deals=deals), details=False)

    main()
