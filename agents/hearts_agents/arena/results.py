"""The figures of an evaluation, and how blocks add up to them."""

import dataclasses
import math
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hearts_agents.arena.behaviour import BEHAVIOURS
from hearts_agents.arena.duplicate import AGENT, OPPONENT, Block
from hearts_agents.arena.statistics import Interval, Mean
from hearts_env.files import write_atomically
from hearts_env.rules import DIRECTIONS


@dataclass(frozen=True)
class Split:
    deals: int
    margin: float
    margin_ci: Interval


@dataclass(frozen=True)
class GameResult:
    win_rate: float  # the share of games that one of the agent's seats won
    win_rate_ci: Interval
    even_win_rate: float  # what equal agents would get in this lineup
    mean_rank: float
    mean_rank_ci: Interval
    rank_distribution: list[float]


@dataclass(frozen=True)
class Comparison:
    """A second agent against the same opponent on the same deals."""

    agent: str
    margin: float
    margin_ci: Interval
    difference: float  # the first agent's margin minus this one's
    difference_ci: Interval


@dataclass(frozen=True)
class Result:
    """One opponent. Points are per seat and hand, and the margin is the opponent's minus the agent's."""

    opponent: str
    deals: int
    points: float
    opponent_points: float
    margin: float
    margin_ci: Interval
    by_pass_direction: dict[str, Split]
    behaviour: dict[str, float]  # per seat and hand
    opponent_behaviour: dict[str, float]
    games: GameResult | None
    comparison: Comparison | None


@dataclass(frozen=True)
class Evaluation:
    agent: str
    rules: str
    episode: str
    lineup: str
    seed: int
    results: list[Result]
    ms_per_move: dict[str, float]  # by name; the only figures that the seed does not fix

    def to_dict(self) -> dict[str, Any]:
        return plain(dataclasses.asdict(self))

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        from hearts_agents.arena.reports import as_csv

        write_atomically(Path(path), as_csv(self))

    def write_html(self, path: str | os.PathLike[str]) -> None:
        from hearts_agents.arena.reports import as_html

        write_atomically(Path(path), as_html(self))


def plain(value: Any) -> Any:
    """`value` as strict JSON has it: lists for tuples, and null for the unbounded interval of a single deal."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Tally:
    """Adds up the blocks of one match."""

    def __init__(self, players: int) -> None:
        self.means: defaultdict[str, Mean] = defaultdict(Mean)
        self.seat_hands, self.moves, self.seconds = np.zeros((3, 2))
        self.behaviour = np.zeros((2, len(BEHAVIOURS)))
        self.ranks = np.zeros(players)

    def add(self, block: Block) -> None:
        for name, samples in block.samples.items():
            self.means[name].add(samples)
        self.seat_hands += block.seat_hands
        self.behaviour += block.behaviour
        self.ranks += block.ranks
        self.moves += block.moves
        self.seconds += block.seconds

    def result(self, opponent: str, even_win_rate: float, comparison: Comparison | None) -> Result:
        means, rates = self.means, (self.behaviour / self.seat_hands[:, None]).tolist()
        games = None
        if "win_rate" in means:
            wins, rank = means["win_rate"], means["mean_rank"]
            distribution = (self.ranks / self.ranks.sum()).tolist()
            games = GameResult(wins.value, wins.interval, even_win_rate, rank.value, rank.interval, distribution)
        return Result(
            opponent=opponent,
            deals=means["margin"].count,
            points=means["points"].value,
            opponent_points=means["opponent_points"].value,
            margin=means["margin"].value,
            margin_ci=means["margin"].interval,
            by_pass_direction={
                name: Split(means[name].count, means[name].value, means[name].interval)
                for name in DIRECTIONS
                if means[name].count
            },
            behaviour=dict(zip(BEHAVIOURS, rates[AGENT], strict=True)),
            opponent_behaviour=dict(zip(BEHAVIOURS, rates[OPPONENT], strict=True)),
            games=games,
            comparison=comparison,
        )
