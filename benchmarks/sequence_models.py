"""The "transformer" and "sequence" networks against the default, at equal CPU time and at equal hands, on one thread.

python benchmarks/sequence_models.py --minutes 2 --seeds 2
"""

import tempfile
import time
from unittest import mock

import click

from hearts_agents import evaluate
from hearts_train import Config, train

NETWORKS = "transformer", "sequence", "cards"  # the slowest first, as its hands are the others' second budget
DEALS, DEALS_SEED = 4000, 2301


def report(network: str, seed: int, num_envs: int, **budget: float) -> int:
    """Train, print a row, and return the hands that it took."""
    config = Config(network=network, seed=seed, num_envs=num_envs, threads=1, eval_opponents=(), milestones=1, **budget)
    with tempfile.TemporaryDirectory() as run:
        with mock.patch("time.perf_counter", time.process_time):  # so that other work takes nothing from the budget
            outcome = train(config, run)
        (result,) = evaluate(run, "expert-v1", deals=DEALS, seed=DEALS_SEED, workers=1).results
    margin = f"{result.margin:+.2f} ± {result.margin_ci[1] - result.margin:.2f}"
    click.echo(f"| {network} | {seed} | {outcome.hands:,} | {outcome.seconds:.0f} | {margin} |")
    return outcome.hands


@click.command()
@click.option("--minutes", default=2.0, show_default=True, help="Of CPU time, for each run.")
@click.option("--seeds", default=2, show_default=True)
@click.option("--num-envs", default=Config().num_envs, show_default=True)
def main(minutes: float, seeds: int, num_envs: int) -> None:
    click.echo("| network | seed | hands | CPU seconds | against `expert-v1` |\n|---|---|---|---|---|")
    for seed in range(seeds):
        hands = [report(network, seed, num_envs, minutes=minutes) for network in NETWORKS]
        for network in NETWORKS[1:]:
            report(network, seed, num_envs, hands=hands[0])


if __name__ == "__main__":
    main()
