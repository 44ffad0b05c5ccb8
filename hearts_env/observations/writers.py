"""Writing a built-in observation, and the action mask, for one state or many."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import CARDS
from hearts_env.engine.intrinsics import prefetch, put
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.state import LEGAL, TURN, Seats, State, States
from hearts_env.errors import HeartsError, brief
from hearts_env.observations.clues import clues_shapes, write_clues
from hearts_env.observations.features import cards_shapes, write_cards
from hearts_env.observations.layout import Out, Shapes
from hearts_env.observations.plain import compact_shapes, history_shapes, write_compact, write_history
from hearts_env.observations.tokens import VOCABULARY, tokens_shapes, write_tokens
from hearts_env.rules import Rules

VERSION = 1  # of all built-in layouts; checkpoints record it
_CACHE_BYTES, _ROWS_AHEAD = 8 << 20, 2
Masks = NDArray[np.int8]


@inlined
def _write_mask(state: State, seat: int, mask: Masks) -> None:
    # Off turn it is all zero: the legal cards would give away the hand of the seat on turn.
    put(mask, 0, state[LEGAL] if seat == state[TURN] else 0, CARDS)


@inlined
def _look_ahead(out: Out, row: int) -> None:
    """A store waits for its cache line. In a batch that outgrows the cache, asking early overlaps those waits."""
    if len(out) * out.strides[0] > _CACHE_BYTES and row + _ROWS_AHEAD < len(out):
        prefetch(out[row + _ROWS_AHEAD])


# One loop per encoding, so that a program compiles only the one it uses.
@kernel
def _compact_rows(states: States, seats: Seats, out: Out, masks: Masks) -> None:
    for row in range(len(states)):
        _look_ahead(out, row)
        write_compact(states[row], seats[row], out[row], 0)
        _write_mask(states[row], seats[row], masks[row])


@kernel
def _history_rows(states: States, seats: Seats, out: Out, masks: Masks) -> None:
    for row in range(len(states)):
        _look_ahead(out, row)
        write_history(states[row], seats[row], out[row], 0)
        _write_mask(states[row], seats[row], masks[row])


@kernel
def _cards_rows(states: States, seats: Seats, out: Out, masks: Masks) -> None:
    for row in range(len(states)):
        _look_ahead(out, row)
        write_cards(states[row], seats[row], out[row], 0)
        _write_mask(states[row], seats[row], masks[row])


@kernel
def _clues_rows(states: States, seats: Seats, out: Out, masks: Masks) -> None:
    for row in range(len(states)):
        _look_ahead(out, row)
        write_clues(states[row], seats[row], out[row], 0)
        _write_mask(states[row], seats[row], masks[row])


@kernel
def _tokens_rows(states: States, seats: Seats, out: Out, masks: Masks) -> None:
    for row in range(len(states)):
        write_tokens(states[row], seats[row], out[row], 0)
        _write_mask(states[row], seats[row], masks[row])


@kernel
def _fill_mask(state: State, seat: int, mask: Masks) -> None:
    _write_mask(state, seat, mask)


def action_mask(state: State, seat: int) -> Masks:
    mask = np.empty(CARDS, np.int8)
    _fill_mask(state, seat, mask)
    return mask


class Writer(NamedTuple):
    shapes: Callable[[Rules], Shapes]
    one: Callable[[State, int, Out, int], int]
    many: Callable[[States, Seats, Out, Masks], None]
    vocabulary: tuple[str, ...] = ()  # the tokens' names, if it writes tokens and not features

    def dtype(self, asked: Any) -> np.dtype[Any]:
        """Tokens are int64 whichever is asked: they do not fit int8, and an embedding takes no floats."""
        checked = np.dtype(np.int64) if self.vocabulary and asked in ("int64", np.int64) else checked_dtype(asked)
        return np.dtype(np.int64) if self.vocabulary else checked


WRITERS = {
    "compact": Writer(compact_shapes, write_compact, _compact_rows),
    "history": Writer(history_shapes, write_history, _history_rows),
    "cards": Writer(lambda rules: cards_shapes(rules.players), write_cards, _cards_rows),
    "clues": Writer(lambda rules: clues_shapes(rules.players), write_clues, _clues_rows),
    "tokens": Writer(tokens_shapes, write_tokens, _tokens_rows, VOCABULARY),
}
ENCODINGS = tuple(WRITERS)


def checked_dtype(dtype: Any) -> np.dtype[Any]:
    if dtype is None or not any(dtype == known for known in ("float32", "int8", np.float32, np.int8)):
        raise HeartsError(f"dtype must be 'float32' or 'int8', not {brief(dtype)}.")
    return np.dtype(dtype)
