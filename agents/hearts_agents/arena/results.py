"""The figures of an evaluation and of a ladder, and how blocks add up to them."""

import dataclasses
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from hearts_agents.arena.behaviour import BEHAVIOURS
from hearts_agents.arena.duplicate import AGENT, OPPONENT, Block, Match
from hearts_agents.arena.statistics import Interval, Mean
from hearts_agents.provenance import provenance
from hearts_agents.usage import NO_USAGE, Usage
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
    agent_version: str = ""


@dataclass(frozen=True)
class IllegalMoves:
    """The cards that were replaced, and their share of the moves that the side was asked for."""

    count: int
    rate: float
    opponent_count: int
    opponent_rate: float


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
    opponent_version: str = ""  # the name, with the version that it stood for
    illegal_moves: IllegalMoves | None = None  # with on_illegal="replace"
    usage: Usage | None = None  # of a language model
    opponent_usage: Usage | None = None
    comparison_usage: Usage | None = None


@dataclass(frozen=True)
class EvaluationFigures:
    agent: str
    rules: str
    episode: str
    lineup: str
    seed: int
    results: list[Result]
    ms_per_move: dict[str, float]  # by name; the only figures that the seed does not fix
    agent_version: str = ""  # the name, with the version that it stood for
    provenance: dict[str, Any] = dataclasses.field(default_factory=provenance, compare=False)
    agent_checksum: str = ""  # the SHA-256 of a network's weights

    def to_dict(self) -> dict[str, Any]:
        return plain(dataclasses.asdict(self))


@dataclass(frozen=True)
class Rating:
    agent: str
    rating: float
    rating_ci: Interval
    run: str | None  # for a checkpoint of a run: the run, and the hands it had trained on
    hands: int | None
    agent_version: str = ""


@dataclass(frozen=True)
class LadderFigures:
    rules: str
    lineup: str
    seed: int
    deals: int
    anchor: str  # the agent rated 0
    ratings: list[Rating]  # strongest first
    margins: list[list[float]]  # row against column, in that order
    margin_half_widths: list[list[float]]
    provenance: dict[str, Any] = dataclasses.field(default_factory=provenance, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return plain(dataclasses.asdict(self))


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
        self.seat_hands, self.moves, self.seconds, self.illegal = np.zeros((4, 2))
        self.behaviour = np.zeros((2, len(BEHAVIOURS)))
        self.ranks = np.zeros(players)
        self.usage = [NO_USAGE] * 2

    def add(self, block: Block) -> None:
        for name, samples in block.samples.items():
            self.means[name].add(samples)
        self.seat_hands += block.seat_hands
        self.behaviour += block.behaviour
        self.ranks += block.ranks
        self.moves += block.moves
        self.seconds += block.seconds
        self.illegal += block.illegal
        self.usage = [earlier + more for earlier, more in zip(self.usage, block.usage, strict=True)]

    def result(self, match: Match, even_win_rate: float, comparison: Comparison | None) -> Result:
        means, rates = self.means, (self.behaviour / self.seat_hands[:, None]).tolist()
        games = None
        if "win_rate" in means:
            wins, rank = means["win_rate"], means["mean_rank"]
            distribution = (self.ranks / self.ranks.sum()).tolist()
            places = max(1.0, rank.interval[0]), min(float(len(self.ranks)), rank.interval[1])
            games = GameResult(wins.value, wins.rate_interval, even_win_rate, rank.value, places, distribution)
        return Result(
            opponent=match.opponents.name,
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
            opponent_version=match.opponents.version,
            illegal_moves=self._illegal_moves() if match.on_illegal == "replace" else None,
            usage=self.usage[AGENT] or None,
            opponent_usage=self.usage[OPPONENT] or None,
        )

    def _illegal_moves(self) -> IllegalMoves:
        counts, rates = self.illegal.astype(int).tolist(), (self.illegal / np.maximum(self.moves, 1)).tolist()
        return IllegalMoves(counts[AGENT], rates[AGENT], counts[OPPONENT], rates[OPPONENT])
