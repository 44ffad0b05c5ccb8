"""Choosing an encoding, and writing it for one table or many."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hearts_env.cards import CARDS
from hearts_env.engine.intrinsics import put
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.table import LEGAL, TURN, Table, Tables
from hearts_env.errors import HeartsError, brief, one_of
from hearts_env.game import Game
from hearts_env.observations.clues import clues_shapes, write_clues
from hearts_env.observations.features import cards_shapes, write_cards
from hearts_env.observations.layout import Out, Shapes, size_of, slices_of
from hearts_env.observations.plain import compact_shapes, history_shapes, write_compact, write_history
from hearts_env.rules import RulesLike, as_rules
from hearts_env.view import SeatView, table_of, view_of

VERSION = 1  # of all built-in layouts; checkpoints record it
Encoder: TypeAlias = Callable[[SeatView], ArrayLike]
Seats = NDArray[np.int64]
Masks = NDArray[np.int8]


@inlined
def _write_mask(table: Table, seat: int, mask: Masks) -> None:
    # Off turn it is all zero: the legal cards would give away the hand of the seat on turn.
    put(mask, 0, table[LEGAL] if seat == table[TURN] else 0, CARDS)


# One loop per encoding, so that a program compiles only the one it uses.
@kernel
def _compact_rows(tables: Tables, seats: Seats, out: Out, masks: Masks) -> None:
    for row in range(len(tables)):
        write_compact(tables[row], seats[row], out[row], 0)
        _write_mask(tables[row], seats[row], masks[row])


@kernel
def _history_rows(tables: Tables, seats: Seats, out: Out, masks: Masks) -> None:
    for row in range(len(tables)):
        write_history(tables[row], seats[row], out[row], 0)
        _write_mask(tables[row], seats[row], masks[row])


@kernel
def _cards_rows(tables: Tables, seats: Seats, out: Out, masks: Masks) -> None:
    for row in range(len(tables)):
        write_cards(tables[row], seats[row], out[row], 0)
        _write_mask(tables[row], seats[row], masks[row])


@kernel
def _clues_rows(tables: Tables, seats: Seats, out: Out, masks: Masks) -> None:
    for row in range(len(tables)):
        write_clues(tables[row], seats[row], out[row], 0)
        _write_mask(tables[row], seats[row], masks[row])


@kernel
def _fill_mask(table: Table, seat: int, mask: Masks) -> None:
    _write_mask(table, seat, mask)


def action_mask(table: Table, seat: int) -> Masks:
    mask = np.empty(CARDS, np.int8)
    _fill_mask(table, seat, mask)
    return mask


_BUILT_IN: dict[str, tuple[Callable[..., Shapes], Callable[..., int], Callable[..., None]]] = {
    "compact": (compact_shapes, write_compact, _compact_rows),
    "history": (history_shapes, write_history, _history_rows),
    "cards": (lambda rules: cards_shapes(rules.players), write_cards, _cards_rows),
    "clues": (lambda rules: clues_shapes(rules.players), write_clues, _clues_rows),
}
ENCODINGS = tuple(_BUILT_IN)


class Encoding:
    """An observation layout under given rules. `encoding(view)` encodes a SeatView.

    `observation` is a built-in name, or a function from a SeatView to a flat array of constant length.
    """

    def __init__(
        self, observation: str | Encoder = "compact", rules: RulesLike = "standard", dtype: DTypeLike = "float32"
    ) -> None:
        self.rules = as_rules(rules)
        self.dtype = _checked_dtype(dtype)
        self._custom = observation if callable(observation) else None
        if self._custom is None:
            self.name = one_of("observation", observation, ENCODINGS)
            self.shapes = _BUILT_IN[self.name][0](self.rules)
        else:
            self.name = "custom"
            self.shapes = {"custom": (np.size(self._custom(Game(self.rules, seed=0).view())),)}
        self.size = size_of(self.shapes)
        self.slices = slices_of(self.shapes)

    def space(self) -> spaces.Box:
        low, high = (0.0, 1.0) if self._custom is None else (-128, 127) if self.dtype == np.int8 else (-np.inf, np.inf)
        return spaces.Box(low, high, (self.size,), self.dtype.type)

    def __call__(self, view: SeatView) -> Out:
        if as_rules(view.rules).players != self.rules.players:
            raise HeartsError(f"This encoding is for {self.rules.players} players, but the view is not.")
        return self._encode_custom(view) if self._custom else self.of_table(table_of(view), int(view.seat))

    def of_table(self, table: Table, seat: int) -> Out:
        if self._custom:
            return self._encode_custom(view_of(table, self.rules, seat))
        out = np.empty(self.size, self.dtype)
        _BUILT_IN[self.name][1](table, seat, out, 0)
        return out

    def of_tables(self, tables: Tables, seats: Seats) -> tuple[Out, Masks]:
        """The observations and action masks of one seat at each table."""
        out, masks = self.buffers(len(tables))
        self.write(tables, seats, out, masks)
        return out, masks

    def buffers(self, rows: int) -> tuple[Out, Masks]:
        return np.empty((rows, self.size), self.dtype), np.empty((rows, CARDS), np.int8)

    def write(self, tables: Tables, seats: Seats, out: Out, masks: Masks) -> None:
        if self._custom is None:
            _BUILT_IN[self.name][2](tables, seats, out, masks)
            return
        for row, seat in enumerate(seats.tolist()):
            out[row], masks[row] = self.of_table(tables[row], seat), action_mask(tables[row], seat)

    def _encode_custom(self, view: SeatView) -> Out:
        assert self._custom is not None
        values = np.asarray(self._custom(view))
        if values.shape != (self.size,) or values.dtype.kind not in "biuf":
            raise HeartsError(
                f"An encoder must always return a flat array of {self.size} numbers, "
                f"but it returned {values.dtype} of shape {values.shape}."
            )
        encoded = values.astype(self.dtype)
        if self.dtype == np.int8 and not np.array_equal(encoded, values):
            raise HeartsError("This encoder's values do not fit int8: use dtype='float32'.")
        return encoded


def _checked_dtype(dtype: Any) -> np.dtype[Any]:
    if dtype is None or not any(dtype == known for known in ("float32", "int8", np.float32, np.int8)):
        raise HeartsError(f"dtype must be 'float32' or 'int8', not {brief(dtype)}.")
    return np.dtype(dtype)
