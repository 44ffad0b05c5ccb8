"""A round robin on common deals, with ratings in points per hand."""

import contextlib
import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from hearts_agents.arena.duplicate import Match, default_lineup, seatings
from hearts_agents.arena.entrants import Side, entered, milestones
from hearts_agents.arena.evaluation import MAX_DEALS
from hearts_agents.arena.results import LadderFigures, Rating
from hearts_agents.arena.statistics import Mean
from hearts_agents.arena.workers import play_blocks
from hearts_agents.loading import AgentLike, is_agent_like, is_name
from hearts_env.errors import HeartsError, whole_number
from hearts_env.rules import RulesLike, as_rules

LADDER_BOTS = ("random", "duck", "heuristic", "shooter", "expert")


class Ladder(LadderFigures):
    """What `ladder` returns."""

    def write_plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the ratings as a PNG."""
        from hearts_agents.arena.reports.plots import ladder_figure, save_figure

        save_figure(ladder_figure(self), Path(path), "Hearts ladder")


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
    """Play every pair of `agents` on the same deals, and rate them. A run enters all its checkpoints.

    `bots` adds the scripted bots. `on_progress` gets the share that is done. The other arguments are those of
    `evaluate`.
    """
    rules, deals, seed = as_rules(rules), whole_number("deals", deals, 1, MAX_DEALS), whole_number("seed", seed, 0)
    lineup = lineup or default_lineup(rules.players)
    seatings(lineup, rules.players)
    named: list[AgentLike] = [agents] if is_agent_like(agents) else list(agents)
    named.extend(LADDER_BOTS if bots else ())
    listed = [milestone for agent in named for milestone in milestones(agent)]
    # An object need not be hashable, so it counts by its identity.
    listed = list({own if is_name(own.agent) else id(own.agent): own for own in listed}.values())
    if len(listed) < 2:
        raise HeartsError("A ladder needs at least two different agents.")
    # In an uneven lineup, A against B is not the mirror of B against A, so both are played.
    even = lineup == "all" or lineup[0] == lineup[-1]
    pairs = list((itertools.combinations if even else itertools.permutations)(range(len(listed)), 2))
    cells, ratings = [[Mean() for _ in listed] for _ in listed], [Mean() for _ in listed]
    with contextlib.ExitStack() as stack:
        entrants = [stack.enter_context(entered(milestone.agent, rules, seed)) for milestone in listed]
        names, versions = [entrant.name for entrant in entrants], [entrant.version for entrant in entrants]
        anchor = names.index("expert") if "expert" in names else 0
        matches = [Match(entrants[a], Side.of(entrants[b]), rules, lineup, False, seed) for a, b in pairs]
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
        [Rating(names[a], ratings[a].value, ratings[a].interval, *listed[a][1:], versions[a]) for a in order],
        [[cells[a][b].value for b in order] for a in order],
        [[cells[a][b].half_width for b in order] for a in order],
    )
