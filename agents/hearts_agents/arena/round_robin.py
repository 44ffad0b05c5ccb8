"""A round robin on common deals, with ratings in points per hand."""

import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hearts_agents.arena.duplicate import Match, default_lineup, seatings
from hearts_agents.arena.evaluation import MAX_DEALS
from hearts_agents.arena.results import LadderFigures, Rating
from hearts_agents.arena.statistics import Mean
from hearts_agents.arena.workers import play_blocks
from hearts_agents.loading import (
    BUILT_IN,
    AgentLike,
    checkpoint_path,
    is_agent_like,
    is_name,
    make_agent,
    name_of,
    split_name,
    versioned_name,
)
from hearts_env.errors import HeartsError, whole_number
from hearts_env.rules import RulesLike, as_rules

LADDER_BOTS = ("random", "duck", "heuristic", "shooter", "expert")


class Ladder(LadderFigures):
    """What `ladder` measured."""

    def write_plot(self, path: str | os.PathLike[str]) -> None:
        from hearts_agents.arena.reports.plots import ladder_figure, save_figure

        save_figure(ladder_figure(self), Path(path), "Hearts ladder")


class _Entrant(NamedTuple):
    agent: AgentLike
    run: str | None = None
    hands: int | None = None


def run_named(agent: AgentLike) -> Path | None:
    """The run folder that a name stands for, if it does."""
    name = split_name(agent)[0] if is_name(agent) else ""
    run = None if name in BUILT_IN else checkpoint_path(name)
    return run if run and any(run.glob("checkpoints/[0-9]*")) else None


def _entrants(agent: AgentLike) -> list[_Entrant]:
    """A run stands for all its checkpoints, each with the options given to the run."""
    if not is_name(agent) or (run := run_named(agent)) is None:
        return [_Entrant(agent)]
    from hearts_agents.neural.checkpoint import open_checkpoint, run_checkpoints

    options = name_of(agent).strip().removeprefix(split_name(agent)[0])
    return [
        _Entrant(f"{folder}{options}", str(run), open_checkpoint(folder).training.get("progress", {}).get("hands"))
        for folder in run_checkpoints(run)
    ]


def ladder(
    agents: Sequence[AgentLike] = (),
    *,
    bots: bool = True,
    deals: int = 300,
    lineup: str | None = None,
    rules: RulesLike = "standard",
    seed: int = 0,
    workers: int | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Ladder:
    """Play every pair of `agents` (and the scripted bots) on the same deals.

    Ratings are the least-squares fit of margin = rating - opponent's rating. They are fitted deal by deal, so their
    intervals allow for the pairings' sharing the same cards.
    """
    rules, deals, seed = as_rules(rules), whole_number("deals", deals, 1, MAX_DEALS), whole_number("seed", seed, 0)
    lineup = lineup or default_lineup(rules.players)
    seatings(lineup, rules.players)
    named: list[AgentLike] = [agents] if is_agent_like(agents) else list(agents)
    named.extend(LADDER_BOTS if bots else ())
    listed = [entrant for agent in named for entrant in _entrants(agent)]
    # An object need not be hashable, so it counts by its identity.
    entrants = list({entrant if is_name(entrant.agent) else id(entrant.agent): entrant for entrant in listed}.values())
    if len(entrants) < 2:
        raise HeartsError("A ladder needs at least two different agents.")
    for entrant in entrants:
        make_agent(entrant.agent, seed)
    names = [name_of(entrant.agent) for entrant in entrants]
    versions = [versioned_name(entrant.agent) for entrant in entrants]
    anchor = names.index("expert") if "expert" in names else 0
    # In an uneven lineup, A against B is not the mirror of B against A, so both are played.
    even = lineup == "all" or lineup[0] == lineup[-1]
    pairs = list((itertools.combinations if even else itertools.permutations)(range(len(names)), 2))
    matches = [Match(entrants[a].agent, entrants[b].agent, rules, lineup, False, seed) for a, b in pairs]
    cells, ratings = [[Mean() for _ in names] for _ in names], [Mean() for _ in names]
    for played in play_blocks(matches, deals, workers):
        margins = np.zeros((len(names), len(names), len(played[0].samples["margin"])))
        for (a, b), block in zip(pairs, played, strict=True):
            margins[a, b] = block.samples["margin"]
        net = margins - margins.transpose(1, 0, 2)
        fitted = net.mean(1) / (1 if even else 2)
        for a, rating in enumerate(ratings):
            rating.add(fitted[a] - fitted[anchor])
            for b, cell in enumerate(cells[a]):
                cell.add((net if even else margins)[a, b])
        if on_progress:
            on_progress(ratings[0].count / deals)
    order = sorted(range(len(names)), key=lambda index: -ratings[index].value)
    return Ladder(
        rules.describe(),
        lineup,
        seed,
        deals,
        names[anchor],
        [Rating(names[a], ratings[a].value, ratings[a].interval, *entrants[a][1:], versions[a]) for a in order],
        [[cells[a][b].value for b in order] for a in order],
        [[cells[a][b].half_width for b in order] for a in order],
    )
