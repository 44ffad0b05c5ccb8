"""What each part of `champion+search` gains at equal time. docs/search.md has the figures.

A match needs about an hour of a core to tell two searches apart. So a long search first values every card of some
thousand positions, which takes about 20 minutes and is kept in the file VALUES. Each variant then chooses a card in
those positions, and gets what that card is worth against the policy's.
"""

import argparse
import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hearts_agents
from hearts_agents.search.samplers import BeliefSampler, Sampler
from hearts_agents.search.search import Search
from hearts_env import GameBatch, ViewBatch

DEALS, SEED, PLAYS, PASSES = 4000, 4242, 4000, 200
Values = NDArray[np.float64]


def search(ms: float = 100, **changes: Any) -> Search:
    agent = hearts_agents.load(f"champion+search:ms={ms}", seed=1)
    assert isinstance(agent, Search)
    agent.settings = dataclasses.replace(agent.settings, **changes)
    return agent


def without_beliefs(ms: float) -> Search:
    class Uniform(BeliefSampler):
        draw = Sampler.draw

    agent = search(ms)
    agent.sampler.__class__ = Uniform
    return agent


VARIANTS: dict[str, Callable[[float], Search]] = {
    "no beliefs": without_beliefs,
    "no inference": lambda ms: search(ms, inference=False),
    "no caution": lambda ms: search(ms, caution=0.0),
    "a fixed caution": lambda ms: search(ms, lasting_weight=1.0, noise_weight=0.0),
    "two candidates": lambda ms: search(ms, candidates=2),
    "every card": lambda ms: search(ms, candidates=13, least_probability=0.0),
}


def positions(passing: bool, count: int) -> tuple[ViewBatch, float]:
    """Of `champion` against itself, and what a gain of one point in each would add to a margin."""
    games, champion = GameBatch(DEALS, seed=SEED, cycle_position=np.arange(DEALS)), hearts_agents.load("champion")
    met = []
    while not games.hand_over.all():
        views = games.views()
        met.append(games[views.on_turn & ~views.trivial & (views.passing == passing)])
        games.play(champion.act_batch(views))
    all_met = GameBatch.of(met)
    per_hand = len(all_met) / DEALS / 4
    return all_met[np.random.default_rng(0).permutation(len(all_met))[:count]].views(), per_hand * 4 / 3


def valued(views: ViewBatch, samples: int) -> Values:
    """[n, 52]: each card's value less that of the policy's card. A card that was not tried gets the worst value."""
    long_search = {"ms": None, "samples": samples, "first_round": 128, "doubt": 3.0, "new_evidence": 0.7}
    judge, values = search(candidates=8, caution=0.0, least_probability=0.0), np.empty((len(views), 52))
    judge.settings = dataclasses.replace(judge.settings, **long_search)  # type: ignore[arg-type]
    for row, lowest_equivalent in enumerate(np.maximum.accumulate(views.distinct() * np.arange(52), 1)):
        cards, scores = judge._race(views[row : row + 1], math.inf)
        tried = np.full(52, scores.min())
        tried[lowest_equivalent[cards]] = scores
        values[row] = tried[lowest_equivalent]
    own = hearts_agents.load("champion").act_batch(views)
    return (values - values[np.arange(len(views)), own, None]) * views.legal


def gains(agent: Search, views: ViewBatch, values: Values, moves: int) -> Values:
    """[n]: an estimate of each position's gain. The more there is to win or lose in one, the more often it is asked."""
    stakes = values.max(1) - 0.2 * values.min(1) + 0.02
    chances, found = stakes / stakes.sum(), np.zeros(len(views))
    agent._searched_rows = lambda views: [0]  # type: ignore[method-assign]  # a pass too
    for row in np.searchsorted(chances.cumsum(), (np.arange(moves) + 0.5) / moves):
        found[row] += values[row, agent.act_batch(views[row : row + 1]).item()] / (moves * chances[row])
    return found


def mean(values: Values) -> str:
    return f"{values.mean():+.2f} ± {1.96 * values.std() / math.sqrt(len(values)):.2f}"


def main(kept: Path, ms: float, moves: int, names: list[str]) -> None:
    (plays, play_worth), (passes, pass_worth) = positions(False, PLAYS), positions(True, PASSES)
    if not kept.exists():
        np.savez(kept, plays=valued(plays, 1024), passes=valued(passes, 512))
    values = np.load(kept)
    control = play_worth * gains(search(ms), plays, values["plays"], moves)
    print(f"all plays: {mean(control)}, of which the first three tricks {mean(control * (plays.play_count < 12))}")
    print(f"searching the pass: {mean(pass_worth * gains(search(ms), passes, values['passes'], PASSES))}", flush=True)
    for name in names:
        changed = play_worth * gains(VARIANTS[name](ms), plays, values["plays"], moves)
        print(f"{name}: {mean(changed - control)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("values", type=Path, help="an .npz file")
    parser.add_argument("--ms", type=float, default=100)
    parser.add_argument("--moves", type=int, default=2000, help="that each variant is asked for")
    parser.add_argument("--variant", action="append", choices=VARIANTS, help="only this one; may be repeated")
    given = parser.parse_args()
    main(given.values, given.ms, given.moves, given.variant or list(VARIANTS))
