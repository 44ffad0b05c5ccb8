"""Evaluate an agent against opponents on duplicate deals."""

import contextlib
import dataclasses
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hearts_agents.arena.duplicate import AGENT, OPPONENT, Match, Samples, default_lineup, seatings
from hearts_agents.arena.entrants import chosen_on_illegal, entered, entered_side
from hearts_agents.arena.reports.files import as_csv, as_html
from hearts_agents.arena.results import Comparison, EvaluationFigures, Result, Tally
from hearts_agents.arena.slow.asking import JournalPath, asking
from hearts_agents.arena.statistics import Mean
from hearts_agents.arena.workers import play_blocks, worker_count
from hearts_agents.loading import AgentLike, is_agent_like
from hearts_agents.mixture import Opponents, is_weighted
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
    """What `evaluate` returns."""

    def renamed(self, agent: str) -> "Evaluation":
        timing = {agent if name == self.agent else name: ms for name, ms in self.ms_per_move.items()}
        return dataclasses.replace(self, agent=agent, agent_version=agent, ms_per_move=timing)

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Write one row for each opponent."""
        write_atomically(Path(path), as_csv(self))

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained report with plots."""
        write_atomically(Path(path), as_html(self))


def evaluate(
    agent: AgentLike,
    opponents: Opponents | Sequence[Opponents] = DEFAULT_OPPONENTS,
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
    on_illegal: str | None = None,
    concurrency: int = 1,
    journal: JournalPath = None,
) -> Evaluation:
    """Measure `agent` against each opponent. Every deal is played in every seating of the lineup.

    Args:
        agent: A name, a path or an object.
        opponents: One, or a list with a result for each. A dict of weights, such as {"expert": 0.7, "duck": 0.3}, is
            one mixed opponent: each of its seats is drawn anew for each deal.
        deals: For each opponent; 1,000 by default. With `precision`, an optional limit.
        lineup: The agent's seats against the opponent's: "2v2" by default, "1v3", "3v1" or "all".
        episode: "hand", or "game" to play each deal as a whole game.
        rules: A `Rules`, a preset's name with any changes, or a dict.
        seed: Fixes the deals and all other chance.
        precision: Play until the 95% interval is the margin ± this, and at least 192 deals.
        compare: A second agent to play the same deals. `precision` then applies to the difference.
        workers: Processes to play in. By default all cores, if the evaluation is long enough to gain.
        on_episode: Called for each hand or game with the seats' names, and a finished Game for each of its hands.
        on_progress: Called with the opponent's name and the deals done.
        skip_forced: Do not ask an agent of your own when only one card is legal.
        on_illegal: "raise", or "replace" to play a random legal card and count it. That is the default for a language
            model.
        concurrency: Decisions in flight, for an agent that waits for a server.
        journal: A file that keeps each answer, so that the same call goes on after a failure.
    """
    rules = as_rules(rules)
    lineup = lineup or default_lineup(rules.players)
    seatings(lineup, rules.players)
    whole_games = one_of("episode", episode, ("hand", "game")) == "game"
    seed = whole_number("seed", seed, 0)
    if precision is not None:
        precision = real_number("precision", precision, 1e-4, 100)
    default_deals = DEFAULT_DEALS if precision is None else MAX_DEALS
    deals = whole_number("deals", default_deals if deals is None else deals, 1, MAX_DEALS)
    worker_count(workers)

    results: list[Result] = []
    timing: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    with contextlib.ExitStack() as stack:
        named = [agent] if compare is None else [agent, compare]
        contenders = [stack.enter_context(entered(contender, rules, seed)) for contender in named]
        sides = [stack.enter_context(entered_side(opponent, rules, seed)) for opponent in _one_by_one(opponents)]
        task = {"command": "eval", "rules": rules.describe(), "episode": episode, "lineup": lineup, "seed": seed}
        task["mixture"] = [side.shares.tolist() for side in sides]
        members = [member for side in sides for member in side.members]
        asked = iter(stack.enter_context(asking(contenders, concurrency, journal, task, members)))
        contenders = [next(asked) for _ in contenders]
        sides = [dataclasses.replace(side, members=[next(asked) for _ in side.members]) for side in sides]
        on_illegal = chosen_on_illegal(on_illegal, [*contenders, *members])
        options = lineup, whole_games, seed, on_episode is not None, skip_forced, on_illegal
        for side in sides:
            matches = [Match(contender, side, rules, *options) for contender in contenders]
            tallies, difference = _play(matches, deals, precision, workers, on_episode, on_progress)
            results.append(_result(matches, tallies, difference))
            for match, tally in zip(matches, tallies, strict=True):
                for index, name in enumerate((match.agent.name, side.name)):
                    timing[name] += tally.seconds[index], tally.moves[index]
    ms_per_move = {name: float(1000 * seconds / max(moves, 1)) for name, (seconds, moves) in timing.items()}
    first = contenders[0]
    figures = first.name, rules.describe(), episode, lineup, seed, results, ms_per_move, first.version
    return Evaluation(*figures, agent_checksum=first.checksum)


def deal_margins(
    agent: AgentLike,
    opponent: Opponents,
    *,
    deals: int,
    rules: RulesLike = "standard",
    seed: int = 0,
    workers: int | None = None,
) -> Samples:
    """[deals]: the samples whose mean is the margin that `evaluate` gives with the same arguments."""
    rules, deals, seed = as_rules(rules), whole_number("deals", deals, 1, MAX_DEALS), whole_number("seed", seed, 0)
    with entered(agent, rules, seed) as entrant, entered_side(opponent, rules, seed) as side:
        match = Match(entrant, side, rules, default_lineup(rules.players), False, seed)
        return np.concatenate([block.samples["margin"] for (block,) in play_blocks([match], deals, workers)])


def _one_by_one(opponents: Any) -> list[Opponents]:
    """The opponents that each get a result. Weights make one of them all."""
    if is_agent_like(opponents) or isinstance(opponents, Mapping) or not isinstance(opponents, Iterable):
        return [opponents]
    if not (listed := list(opponents)):
        raise HeartsError("Name at least one opponent.")
    return [listed] if any(map(is_weighted, listed)) else listed


def _play(
    matches: Sequence[Match],
    deals: int,
    precision: float | None,
    workers: int | None,
    on_episode: EpisodeCallback | None,
    on_progress: Callable[[str, int], None] | None,
) -> tuple[list[Tally], Mean]:
    """Each match's tally, and the first one's margin less the last one's."""
    tallies, difference = [Tally(match.rules.players) for match in matches], Mean()
    watched = difference if len(matches) > 1 else tallies[0].means["margin"]
    for played in play_blocks(matches, deals, workers):
        for tally, block in zip(tallies, played, strict=True):
            tally.add(block)
            for names, hands in block.episodes:
                assert on_episode is not None
                on_episode(names, hands)
        difference.add(played[0].samples["margin"] - played[-1].samples["margin"])
        if on_progress:
            on_progress(matches[0].opponents.name, watched.count)
        if precision is not None and watched.count >= _LEAST_DEALS_FOR_PRECISION and watched.half_width <= precision:
            break
    return tallies, difference


def _result(matches: Sequence[Match], tallies: Sequence[Tally], difference: Mean) -> Result:
    match, comparison = matches[0], None
    if len(matches) > 1:
        other, margin = matches[1].agent, tallies[1].means["margin"]
        comparison = Comparison(
            other.name, margin.value, margin.interval, difference.value, difference.interval, other.version
        )
    result = tallies[0].result(match, float((seatings(match.lineup, match.rules.players) == AGENT).mean()), comparison)
    if comparison is None:
        return result
    ours, theirs = tallies[1].usage[AGENT], tallies[0].usage[OPPONENT] + tallies[1].usage[OPPONENT]
    return dataclasses.replace(result, comparison_usage=ours or None, opponent_usage=theirs or None)
