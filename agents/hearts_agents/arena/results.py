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
    """The deals of one pass direction."""

    deals: int
    """How many there were."""
    margin: float
    """The margin over them."""
    margin_ci: Interval
    """Its 95% interval."""


@dataclass(frozen=True)
class GameResult:
    """How whole games ended. Ties are split."""

    win_rate: float
    """The share of games that one of the agent's seats won."""
    win_rate_ci: Interval
    """Its 95% interval, by Wilson's method."""
    even_win_rate: float
    """What equal agents would get in this lineup."""
    mean_rank: float
    """The mean place of the agent's seats, where 1 is best."""
    mean_rank_ci: Interval
    """Its 95% interval."""
    rank_distribution: list[float]
    """The share of each place, from first to last."""


@dataclass(frozen=True)
class Comparison:
    """A second agent against the same opponent on the same deals."""

    agent: str
    """The second agent's name."""
    margin: float
    """Its margin."""
    margin_ci: Interval
    """Its 95% interval."""
    difference: float
    """The first agent's margin less this one's."""
    difference_ci: Interval
    """Its 95% interval, from the differences deal by deal."""
    agent_version: str = ""
    """A name that will always load that agent: its version, or its checkpoint."""


@dataclass(frozen=True)
class IllegalMoves:
    """The cards that were replaced, and their share of the moves that the side was asked for."""

    count: int
    """The agent's cards that were replaced."""
    rate: float
    """Their share of its moves."""
    opponent_count: int
    """The opponent's."""
    opponent_rate: float
    """Their share of its moves."""


@dataclass(frozen=True)
class Result:
    """The match against one opponent."""

    opponent: str
    """The opponent's name."""
    deals: int
    """How many were played."""
    points: float
    """The agent's mean points, per seat and hand."""
    opponent_points: float
    """The opponent's."""
    margin: float
    """`opponent_points - points`, so higher is better."""
    margin_ci: Interval
    """Its 95% interval."""
    by_pass_direction: dict[str, Split]
    """The margin for each direction."""
    behaviour: dict[str, float]
    """Per seat and hand: `moons_shot`, `moons_conceded`, `queens_taken` and `avoidable_queens`."""
    opponent_behaviour: dict[str, float]
    """The same for the opponent."""
    games: GameResult | None
    """Only with episode="game"."""
    comparison: Comparison | None
    """Only with `compare`."""
    opponent_version: str = ""
    """A name that will always load that agent: its version, or its checkpoint."""
    illegal_moves: IllegalMoves | None = None
    """Only with on_illegal="replace"."""
    usage: Usage | None = None
    """Only if the agent is a language model."""
    opponent_usage: Usage | None = None
    """The same for the opponent."""
    comparison_usage: Usage | None = None
    """The same for the second agent."""


@dataclass(frozen=True)
class EvaluationFigures:
    agent: str
    """The agent's name, as it was given."""
    rules: str
    """The name of the rules."""
    episode: str
    """"hand" or "game"."""
    lineup: str
    """Such as "2v2"."""
    seed: int
    """The seed of the deals."""
    results: list[Result]
    """One for each opponent."""
    ms_per_move: dict[str, float]
    """Each agent's mean time without compiling, by name. These are the only figures that the seed does not fix."""
    agent_version: str = ""
    """A name that will always load that agent: its version, or its checkpoint."""
    provenance: dict[str, Any] = dataclasses.field(default_factory=provenance, compare=False)
    """The versions of the package and its libraries, the commit and the hardware."""
    agent_checksum: str = ""
    """The SHA-256 of the agent's weights, if it has any."""

    def to_dict(self) -> dict[str, Any]:
        """The same as plain data, as `--json` prints it."""
        return plain(dataclasses.asdict(self))


@dataclass(frozen=True)
class Rating:
    """One agent's place in a ladder."""

    agent: str
    """The agent's name, as it was given."""
    rating: float
    """In points per hand, above the anchor."""
    rating_ci: Interval
    """Its 95% interval."""
    run: str | None
    """For a checkpoint, its run."""
    hands: int | None
    """For a checkpoint, the hands that it had trained on."""
    agent_version: str = ""
    """A name that will always load that agent: its version, or its checkpoint."""


@dataclass(frozen=True)
class LadderFigures:
    rules: str
    """The name of the rules."""
    lineup: str
    """Such as "2v2"."""
    seed: int
    """The seed of the deals."""
    deals: int
    """For each pair."""
    anchor: str
    """The agent that is rated 0."""
    ratings: list[Rating]
    """Strongest first."""
    margins: list[list[float]]
    """A list of lists: each row's margin against each column, in the order of `ratings`."""
    margin_half_widths: list[list[float]]
    """Half the width of their 95% intervals."""
    provenance: dict[str, Any] = dataclasses.field(default_factory=provenance, compare=False)
    """The versions of the package and its libraries, the commit and the hardware."""

    def to_dict(self) -> dict[str, Any]:
        """The same as plain data, as `--json` prints it."""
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
