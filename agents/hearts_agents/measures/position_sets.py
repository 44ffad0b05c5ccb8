"""The shipped positions with the value of each card. benchmarks/make_positions.py makes them."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from hearts_env.errors import one_of, whole_number
from hearts_env.game_batch import GameBatch
from hearts_env.rows import Rows
from hearts_env.view_batch import ViewBatch

VERSIONS = ("v1",)  # a released version never changes
PARTS = ("train", "test")
_FOLDER = Path(__file__).with_name("positions")


@dataclass(frozen=True, eq=False)
class RatedPositions:
    """What `rated_positions` returns: one decision from each of `n` deals. The values are model-labelled."""

    games: GameBatch
    """The positions with their true hidden cards, which the values do not use."""
    values: NDArray[np.float64]
    """float64 [n, 52]: the points by which the seat ends ahead of the mean seat after each card; NaN where illegal."""
    weights: NDArray[np.float64]
    """float64 [n]: the mean of weight × cost over the positions is in points per hand."""
    judge: str
    """The agent that played the cards out."""
    samples: int
    """The deals of the unseen cards in which it did so."""

    def __len__(self) -> int:
        return len(self.games)

    @property
    def views(self) -> ViewBatch:
        """What the seat on turn knows."""
        return self.games.views()

    @property
    def costs(self) -> NDArray[np.float64]:
        """float64 [n, 52]: how far each card is behind the best one; NaN where illegal."""
        return np.nanmax(self.values, 1, keepdims=True) - self.values


def rated_positions(part: str = "train", positions: int | None = None, version: str = VERSIONS[-1]) -> RatedPositions:
    """The positions of `rate`, with a value for each card. Learn and tune on the part "train", never on "test".

    With `positions`, only so many, drawn by how much is at stake and weighted to make up for it. The same number always
    gives the same ones.
    """
    path = _FOLDER / one_of("position set", version, VERSIONS) / f"{one_of('part', part, PARTS)}.safetensors"
    with safe_open(path, "numpy") as file:
        about = json.loads(file.metadata()["about"])
        stakes = file.get_tensor("stakes")
        count = len(stakes) if positions is None else whole_number("positions", positions, 1, len(stakes))
        rows, chances = draw_by_size(stakes, count, 0.5)
        holders, directions, moves, values, weights = (
            file.get_tensor(name)[rows] for name in ("holders", "pass_direction", "moves", "values", "weights")
        )
    weights = weights / chances * count / len(stakes)
    games = GameBatch(len(holders), "standard", 0)
    deals = holders.argsort(1, kind="stable").reshape(len(games), games.rules.players, -1)
    for code, direction in enumerate(about["pass_directions"]):
        games.restart(directions == code, deals=deals.tolist(), pass_direction=direction)
    for cards in moves.T:
        if (going_on := cards >= 0).any():
            moved = games[going_on]
            moved.play(cards[going_on])
            games[going_on] = moved
    return RatedPositions(games, values.astype(float), weights.astype(float), about["judge"], about["samples"])


def draw_by_size(sizes: NDArray[np.float64], count: int, start: float) -> tuple[Rows, NDArray[np.float64]]:
    """Systematic sampling from a `start` in (0, 1): `count` different rows, and the chance that each had.

    The chances are in proportion to `sizes`, but at most 1.
    """
    chances = sizes * count / sizes.sum() if count < len(sizes) else np.ones(count)
    while chances.max() > 1:
        sure = chances >= 1
        chances = np.where(sure, 1, sizes * (count - sure.sum()) / sizes[~sure].sum())
    rows = np.searchsorted(chances.cumsum(), np.arange(count) + start)
    return rows, chances[rows]
