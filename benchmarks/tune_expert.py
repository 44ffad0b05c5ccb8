"""Tune the expert's weights by self-play, and print them for `bots/expert/tuning.py`.

An evolution strategy: each trial moves the weights both ways along a random direction, and both variants play the
same deals against the current expert, the shooter, or any further agents named on the command line.
"""

import dataclasses
import time

import click
import numpy as np
from numpy.typing import NDArray

from hearts_agents import Agent, Seating, load, play_out
from hearts_agents.arena.duplicate import AGENT, seatings
from hearts_agents.bots.expert import ExpertBot
from hearts_agents.bots.expert.tuning import Tuning
from hearts_env import GameBatch

TUNING_STREAM = 300  # deals that no evaluation uses
TRIALS_PER_STEP = 16
DEALS_PER_TRIAL = 768
# Left alone, self-play gives up tactics that people expect, as its opponents do not punish their absence.
CEILINGS = {"queen_guards": 4.0, "top_spade_guards": 5.0, "threat_level": 7.0, "watch_level": 6.0}
FLOORS = {"threat_queen": 3.0, "threat_per_trick": 0.3, "discard_danger": 2.0}
Vector = NDArray[np.float64]


def expert_with(weights: Vector) -> ExpertBot:
    bot = ExpertBot()
    bot.weights = Tuning(*weights).record()
    return bot


def margin(weights: Vector, opponent: Agent, seed: int) -> float:
    deals = np.random.SeedSequence(seed, spawn_key=(TUNING_STREAM,))
    games = GameBatch(DEALS_PER_TRIAL, seed=deals, cycle_position=np.arange(DEALS_PER_TRIAL))
    seating = np.resize(seatings("2v2", 4), (DEALS_PER_TRIAL, 4))
    play_out(games, Seating([expert_with(weights), opponent], seating))
    points = games.hand_points
    return float(points[seating != AGENT].mean() - points[seating == AGENT].mean())


@click.command(help=__doc__)
@click.argument("opponents", nargs=-1)
@click.option("--minutes", default=3.0)
@click.option("--seed", default=0)
def main(opponents: tuple[str, ...], minutes: float, seed: int) -> None:
    start = dataclasses.asdict(Tuning())
    weights = np.array(list(start.values()))
    scale = 0.25 * np.abs(weights) + np.where(np.abs(weights) < 0.5, 0.06, 0.4)
    low, high = ([limits.get(name, sign * np.inf) for name in start] for limits, sign in ((FLOORS, -1), (CEILINGS, 1)))
    others = [load(name, seed) for name in ("shooter", *opponents)]
    rng = np.random.default_rng(seed)
    margin(weights, others[0], seed)  # compiles
    started = time.process_time()
    while (spent := (time.process_time() - started) / (60 * minutes)) < 1:
        pool, step = [expert_with(weights), *others], np.zeros_like(weights)
        for trial in range(TRIALS_PER_STEP):
            direction, deals = rng.standard_normal(len(weights)), int(rng.integers(2**62))
            up, down = (margin(weights + sign * scale * direction, pool[trial % len(pool)], deals) for sign in (1, -1))
            step += (up - down) * direction
        weights = np.clip(weights + (1 - spent) * 1.5 * scale * step / TRIALS_PER_STEP, low, high)
    for name, weight in zip(start, weights, strict=True):
        click.echo(f"{name}: float = {weight:.2f}")


if __name__ == "__main__":
    main()
