"""A long check outside CI, of the JAX env against the engine: python tests/soak_jax.py --hands 1000000"""

import collections
import itertools
import random

import click
import jax

from jax_reference import Comparison, hard_games, random_variant

GAMES, BATCHES = 2048, 5  # for each set of rules, which is compiled anew
KINDS = [("hand", "penalty"), ("game", "win"), ("hand", "trick"), ("game", "relative"), ("game", "trick")]


@click.command()
@click.option("--hands", default=1_000_000)
@click.option("--seed", default=0)
def main(hands, seed):
    rng, met = random.Random(seed), collections.Counter()
    for number, (episode, reward) in enumerate(itertools.cycle(KINDS), 1):
        comparison = Comparison(random_variant(rng), episode, reward)
        for _ in range(BATCHES):
            met.update(comparison.run(hard_games(rng, comparison.rules, GAMES), rng.randrange(2**31)))
        print(f"{number} sets of rules agree:", ", ".join(f"{n:,} {name}" for name, n in met.items()), flush=True)
        jax.clear_caches()
        if met["hands"] >= hands:
            break


if __name__ == "__main__":
    main()
