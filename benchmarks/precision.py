"""What int8 changes in the champion's play, and how the compiled pass's products compare with NumPy's BLAS.

Set OPENBLAS_NUM_THREADS=1. The cards are the same on every processor, but int8 is fast only with VNNI.
"""

import functools
from collections.abc import Callable
from typing import Any

import click
import numpy as np

from hearts_agents import evaluate, load
from hearts_agents.neural.layers import dense, dense_layers
from hearts_env import GameBatch
from hearts_train.bench import rate

ROWS, INPUTS, OUTPUTS = 120, 192, 384  # a block of the champion, on a piece of a batch


def same_cards(hands: int) -> tuple[int, int]:
    exact, reduced, games = load("champion"), load("champion:precision=int8"), GameBatch(hands, seed=1)
    same = choices = 0
    while not games.hand_over.all():
        views = games.views()
        cards = exact.act_batch(views)
        same += int((cards == reduced.act_batch(views))[~views.forced].sum())
        choices += int((~views.forced).sum())
        games.play(cards)
    return same, choices


@click.command(help=__doc__)
@click.option("--deals", default=10_000)
def main(deals: int) -> None:
    rng = np.random.default_rng(0)
    inputs, weight = rng.standard_normal((ROWS, INPUTS), "float32"), rng.standard_normal((OUTPUTS, INPUTS), "float32")
    bias, transposed = weight[:, 0].copy(), weight.T.copy()
    products: dict[str, Callable[[Any], Any]] = {
        name: functools.partial(dense, dense_layers([weight], [bias], name == "int8")) for name in ("ours", "int8")
    }
    products["BLAS"] = lambda x: x @ transposed + bias
    rates = [[rate(lambda f=f: f(inputs).size * INPUTS, 0.1) for f in products.values()] for _ in range(5)]  # type: ignore[misc]
    for name, median in zip(products, np.median(rates, 0), strict=True):
        click.echo(f"{name}: {median / 1e9:.0f} GMAC/s")
    same, choices = same_cards(1000)
    click.echo(f"int8 chooses the same card in {same / choices:.2%} of {choices:,} positions")
    (result,) = evaluate("champion:precision=int8", "champion", deals=deals, seed=3002).results
    click.echo(f"its margin against float32 is {result.margin:+.3f} ± {result.margin_ci[1] - result.margin:.3f}")


if __name__ == "__main__":
    main()
