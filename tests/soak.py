"""A long check outside CI: python tests/soak.py --hands 10000000 --openspiel 1000000"""

import itertools
import random

import click
import numpy as np
from hearts_env.engine.table import DIRECTION, HAND, HAND_OVER, PASSED, PHASE, PLAYED, PLAYS, TAKEN, new_tables

from hearts_env.cards import JACK, POINT_CARDS
from hearts_env.engine.playouts import play_random_hands
from hearts_env.engine.rng import new_streams
from hearts_env.engine.scoring import settle
from helpers import lopsided_deal, moon_hungry, random_rules
from openspiel_reference import FLAGS, compare_hand

TABLES = 10_000


def check_random_hands(rules, seed):
    """Returns how many moons were shot."""
    tables, n = new_tables(rules, new_streams(seed, TABLES)), rules.players
    play_random_hands(tables, new_streams(seed, TABLES, 1))
    hands, passed, played, taken = (tables[:, field : field + n] for field in (HAND, PASSED, PLAYED, TAKEN))
    assert (tables[:, PHASE] == HAND_OVER).all()
    assert not hands.any()
    for sets in (played, taken):  # each a partition of the deck
        assert (np.bitwise_or.reduce(sets, 1) == rules.deck).all()
        assert (sets.sum(1) == rules.deck).all()
    assert (np.bitwise_count(played) == rules.hand_size).all()
    assert (np.bitwise_count(taken) % n == 0).all()
    assert (np.bitwise_count(passed) == 3 * (tables[:, DIRECTION, None] != 0)).all()
    assert not (passed & played).any()
    plays = tables[:, PLAYS:].copy().view(np.uint8)[:, : n * rules.hand_size].astype(np.int64)
    assert ((1 << plays).sum(1) == rules.deck).all()
    moon = (taken & POINT_CARDS == POINT_CARDS).any(1) & (rules.moon != "off")
    without_moon = 26 - 5 * rules.no_trick_bonus * (taken == 0).sum(1)
    total = np.where(moon, 26 * (n - 1) if rules.moon == "add" else -26, without_moon)
    assert (settle(tables)[0].sum(1) == total - 10 * rules.jack_bonus * (taken & JACK != 0).sum(1)).all()
    return int(moon.sum())


@click.command()
@click.option("--hands", default=10_000_000)
@click.option("--openspiel", default=1_000_000)
def main(hands, openspiel):
    rng = random.Random(0)
    moons = sum(check_random_hands(random_rules(rng), seed) for seed in range(hands // TABLES))
    print(f"{hands // TABLES * TABLES:,} random hands hold the invariants, with {moons:,} moons", flush=True)
    combinations = itertools.cycle(itertools.product([False, True], repeat=len(FLAGS)))
    moons = 0
    for values in itertools.islice(combinations, openspiel):
        deal = lopsided_deal(rng)
        moons += compare_hand(dict(zip(FLAGS, values, strict=True)), deal, moon_hungry(rng, deal), rng) == 26
    print(f"{openspiel:,} hands agree with OpenSpiel, with {moons:,} moons")


if __name__ == "__main__":
    main()
