"""What an env does about an illegal card or reply."""

import warnings

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearts_env.cards import CARDS
from hearts_env.engine.moves import first_illegal
from hearts_env.errors import IllegalMoveError, one_of, real_array
from hearts_env.game import Game
from hearts_env.game_batch import GameBatch
from hearts_env.illegal import refusal

Actions = NDArray[np.int64]


def as_actions(actions: ArrayLike, size: int) -> Actions:
    return np.ascontiguousarray(real_array("actions", actions, (size,), "iu"), np.int64)


class IllegalMoves:
    """Raises on an illegal card; or, with on_illegal="forfeit", warns the first time and lets the episode end."""

    def __init__(self, on_illegal: str, size: int = 1) -> None:
        self._forfeits = one_of("on_illegal", on_illegal, ("raise", "forfeit")) == "forfeit"
        self._warned = False
        self._rows = np.arange(size)

    def object_to(self, game: Game, action: int, where: str = "") -> None:
        if self._forfeits and self._warned and 0 <= action < CARDS:
            return
        error = refusal(game.view(), action, where)
        if not isinstance(error, IllegalMoveError):
            raise error
        self.refuse(error)

    def refuse(self, error: IllegalMoveError) -> None:
        """If this returns, the episode is forfeited."""
        if not self._forfeits:
            raise error
        if not self._warned:
            self._warned = True
            warnings.warn(f"{error} The episode is forfeited; this env will not warn again.", stacklevel=5)

    def forfeited_rows(self, games: GameBatch, actions: Actions) -> list[int]:
        """Check every action before any game moves."""
        rows, row = [], first_illegal(games._states, self._rows, actions, 0)
        while row >= 0:
            self.object_to(games.game(row), actions.item(row), f" at table {row}" if len(games) > 1 else "")
            rows.append(row)
            row = first_illegal(games._states, self._rows, actions, row + 1)
        return rows
