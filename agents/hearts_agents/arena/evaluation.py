"""Evaluate an agent against opponents on duplicate deals."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from hearts_agents.arena.duplicate import AGENT, Match, default_lineup, seatings
from hearts_agents.arena.reports.files import as_csv, as_html
from hearts_agents.arena.results import Comparison, EvaluationFigures, Result, Tally
from hearts_agents.arena.statistics import Mean
from hearts_agents.arena.workers import play_blocks, worker_count
from hearts_agents.loading import AgentLike, is_agent_like, make_agent, name_of, versioned_name
from hearts_env.errors import HeartsError, one_of, real_number, whole_number
from hearts_env.files import write_atomically
from hearts_env.game import Game
from hearts_env.rules import RulesLike, as_rules

DEFAULT_OPPONENTS = ("random", "duck", "heuristic", "expert")
DEFAULT_DEALS = 1000
MAX_DEALS = 10**9
# Stopping on a narrow interval is only sound once the variance is well estimated.
_LEAST_DEALS_FOR_PRECISION = 192

# Called with the seats' names and the finished hands of one hand or game.
EpisodeCallback = Callable[[list[str], list[Game]], None]


class Evaluation(EvaluationFigures):
    """What `evaluate` measured."""

    def renamed(self, agent: str) -> "Evaluation":
        timing = {agent if name == self.agent else name: ms for name, ms in self.ms_per_move.items()}
        return dataclasses.replace(self, agent=agent, agent_version=agent, ms_per_move=timing)

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path), as_csv(self))

    def write_html(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path), as_html(self))


def evaluate(
    agent: AgentLike,
    opponents: AgentLike | Sequence[AgentLike] = DEFAULT_OPPONENTS,
    *,
    deals: int | None = None,
    lineup: str | None = None,
    episode: str = "hand",
    rules: RulesLike = "standard",
    seed: int = 0,
    precision: float | None = None,
    compare: AgentLike | None = None,
    workers: int | None = None,
    on_episode: EpisodeCallback | None = None,
    on_progress: Callable[[str, int], None] | None = None,
    skip_forced: bool = False,
    on_illegal: str = "raise",
) -> Evaluation:
    """Play `agent` against each opponent, every deal in every seating of the lineup (2v2 by default).

    With `precision`, play until the 95% interval reaches no further than that from the margin, or for at most `deals`.
    `compare` plays a second agent on the same deals, and `precision` then applies to the paired difference.
    `on_progress` gets the opponent's name and the deals done.
    For slow and unreliable agents: with `skip_forced` a user's agent is not asked when only one card is legal, and with
    on_illegal="replace" a random legal card is played for an illegal one, and `illegal_moves` says how often.
    """
    rules = as_rules(rules)
    lineup = lineup or default_lineup(rules.players)
    even_win_rate = float((seatings(lineup, rules.players) == AGENT).mean())
    whole_games = one_of("episode", episode, ("hand", "game")) == "game"
    seed = whole_number("seed", seed, 0)
    if precision is not None:
        precision = real_number("precision", precision, 1e-4, 100)
    default_deals = DEFAULT_DEALS if precision is None else MAX_DEALS
    deals = whole_number("deals", default_deals if deals is None else deals, 1, MAX_DEALS)
    others = [opponents] if is_agent_like(opponents) or not isinstance(opponents, Iterable) else list(opponents)
    if not others:
        raise HeartsError("Name at least one opponent.")
    contenders = [agent] if compare is None else [agent, compare]
    worker_count(workers)
    for named in (*contenders, *others):  # fail on a bad name before any deal is played
        make_agent(named, seed)

    results: list[Result] = []
    timing: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for opponent in others:
        matches = [
            Match(
                contender, opponent, rules, lineup, whole_games, seed, on_episode is not None, skip_forced, on_illegal
            )
            for contender in contenders
        ]
        tallies, difference = [Tally(rules.players) for _ in matches], Mean()
        watched = tallies[0].means["margin"] if compare is None else difference
        for played in play_blocks(matches, deals, workers):
            for tally, block in zip(tallies, played, strict=True):
                tally.add(block)
                for names, hands in block.episodes:
                    assert on_episode is not None
                    on_episode(names, hands)
            difference.add(played[0].samples["margin"] - played[-1].samples["margin"])
            if on_progress:
                on_progress(name_of(opponent), watched.count)
            if (
                precision is not None
                and watched.count >= _LEAST_DEALS_FOR_PRECISION
                and watched.half_width <= precision
            ):
                break
        comparison = None
        if compare is not None:
            other = tallies[1].means["margin"]
            comparison = Comparison(
                name_of(compare),
                other.value,
                other.interval,
                difference.value,
                difference.interval,
                versioned_name(compare),
            )
        results.append(tallies[0].result(matches[0], even_win_rate, comparison))
        for match, tally in zip(matches, tallies, strict=True):
            for side, named in enumerate((match.agent, match.opponent)):
                timing[name_of(named)] += tally.seconds[side], tally.moves[side]
    ms_per_move = {name: float(1000 * seconds / moves) for name, (seconds, moves) in timing.items()}
    return Evaluation(
        name_of(agent), rules.describe(), episode, lineup, seed, results, ms_per_move, versioned_name(agent)
    )
