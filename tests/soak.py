"""A long check outside CI: python tests/soak.py --hands 10000000 --openspiel 1000000"""

import itertools
import random

import click
import numpy as np

from hearts_agents import play_out
from hearts_env import GameBatch
from hearts_env.cards import POINT_CARDS, cards_in
from helpers import lopsided_deal, moon_hungry, random_rules
from openspiel_reference import FLAGS, compare_hand

GAMES = 10_000


def check_random_hands(rules, seed):
    """Returns how many moons were shot."""
    games, n = GameBatch(GAMES, rules, seed, cycle_position=np.arange(GAMES)), rules.players
    play_out(games, "random", seed=seed)
    views, deck = games.views(), np.isin(range(52), cards_in(rules.deck))
    passed, played, taken = games.passed, views.played, games.taken
    assert games.hand_over.all()
    assert not games.hands.any()
    for cards in (played, taken):  # each a partition of the deck
        assert (cards.sum(1) == deck).all()
    assert (played.sum(2) == rules.hand_size).all()
    assert (taken.sum(2) % n == 0).all()
    assert (passed.sum(2) == 3 * (games.pass_direction != "hold")[:, None]).all()
    assert not (passed & played).any()
    assert (np.sort(views.plays[:, : deck.sum(), 1]) == np.flatnonzero(deck)).all()
    moon = taken[:, :, list(cards_in(POINT_CARDS))].all(2).any(1) & (rules.moon != "off")
    without_moon = 26 - 5 * rules.no_trick_bonus * (~taken.any(2)).sum(1)
    total = np.where(moon, 26 * (n - 1) if rules.moon == "add" else -26, without_moon)
    assert (games.hand_points.sum(1) == total - 10 * rules.jack_bonus).all()
    return int(moon.sum())


@click.command()
@click.option("--hands", default=10_000_000)
@click.option("--openspiel", default=1_000_000)
def main(hands, openspiel):
    rng = random.Random(0)
    moons = sum(check_random_hands(random_rules(rng), seed) for seed in range(hands // GAMES))
    print(f"{hands // GAMES * GAMES:,} random hands hold the invariants, with {moons:,} moons", flush=True)
    combinations = itertools.cycle(itertools.product([False, True], repeat=len(FLAGS)))
    moons = 0
    for values in itertools.islice(combinations, openspiel):
        deal = lopsided_deal(rng)
        moons += compare_hand(dict(zip(FLAGS, values, strict=True)), deal, moon_hungry(rng, deal), rng) == 26
    print(f"{openspiel:,} hands agree with OpenSpiel, with {moons:,} moons")


if __name__ == "__main__":
    main()
