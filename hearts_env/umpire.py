"""What an env does about an illegal card."""

import warnings

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearts_env.cards import CARDS
from hearts_env.engine.jit import kernel
from hearts_env.engine.sets import has
from hearts_env.engine.table import LEGAL, TURN, Table, Tables
from hearts_env.errors import HeartsError, one_of
from hearts_env.illegal import illegal_move
from hearts_env.rules import Rules
from hearts_env.view import view_of

Actions = NDArray[np.int64]


@kernel
def _first_illegal(tables: Tables, actions: Actions, start: int) -> int:
    """The first row from `start` that is waiting for a card and is not given a legal one, or -1."""
    for row in range(start, len(tables)):
        if tables[row, LEGAL] and not (0 <= actions[row] < CARDS and has(tables[row, LEGAL], actions[row])):
            return row
    return -1


def as_actions(actions: ArrayLike, tables: int) -> Actions:
    array = np.asarray(actions)
    if array.shape != (tables,) or array.dtype.kind not in "iu":
        raise HeartsError(
            f"actions must be {tables} integers, one per table, not {array.dtype} of shape {array.shape}."
        )
    return np.ascontiguousarray(array, np.int64)


class Umpire:
    """Raises on an illegal card; or, with on_illegal="forfeit", warns the first time and lets the episode end."""

    def __init__(self, rules: Rules, on_illegal: str) -> None:
        self.rules = rules
        self._forfeits = one_of("on_illegal", on_illegal, ("raise", "forfeit")) == "forfeit"
        self._warned = False

    def object_to(self, table: Table, card: int, where: str = "") -> None:
        if self._forfeits and self._warned:
            return
        error = illegal_move(view_of(table, self.rules, int(table[TURN])), card, where)
        if not self._forfeits:
            raise error
        self._warned = True
        warnings.warn(f"{error} The episode is forfeited; this env will not warn again.", stacklevel=4)

    def forfeited_rows(self, tables: Tables, actions: Actions) -> list[int]:
        """Check every action before any table moves."""
        rows, row = [], _first_illegal(tables, actions, 0)
        while row >= 0:
            card = int(actions[row])
            if not 0 <= card < CARDS:
                raise HeartsError(f"Action {card} at table {row} is not a card: a card is a whole number from 0 to 51.")
            self.object_to(tables[row], card, f" at table {row}" if len(tables) > 1 else "")
            rows.append(row)
            row = _first_illegal(tables, actions, row + 1)
        return rows
