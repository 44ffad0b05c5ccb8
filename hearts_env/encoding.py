"""An observation layout under given rules, built in or a user's."""

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike

from hearts_env.batching import is_batched
from hearts_env.cards import CARDS
from hearts_env.engine.hidden import concealed
from hearts_env.engine.state import Seats, State, States
from hearts_env.errors import HeartsError, one_of, whole_numbers
from hearts_env.game_batch import GameBatch
from hearts_env.observations.layout import Out, size_of, slices_of
from hearts_env.observations.writers import ENCODINGS, WRITERS, Masks, checked_dtype
from hearts_env.rules import RulesLike, as_rules
from hearts_env.view import SeatView
from hearts_env.view_batch import Encoder, ViewBatch, wrong_length


class Encoding:
    """An observation's layout under given rules. `encoding(view)` is [size], and `encoding(views)` is [n, size].

    Args:
        observation: The name of a built-in observation, or an encoder. That is a function from a SeatView to a flat
            array of constant length, or a `batched` one from a ViewBatch to [n, size].
        rules: The layout depends on the number of players.
        dtype: "float32" or "int8". "tokens" are always int64.

    Attributes:
        size (int): The length of one observation.
        slices (dict[str, slice]): Where each named part lies in it.
        shapes (dict[str, tuple[int, ...]]): The shape of each part.
        vocabulary (tuple[str, ...]): For "tokens", the name of each token.
    """

    takes_batches = True
    vocabulary: tuple[str, ...] = ()

    def __init__(
        self, observation: str | Encoder = "compact", rules: RulesLike = "standard", dtype: DTypeLike = "float32"
    ) -> None:
        self.rules = as_rules(rules)
        self._custom = observation if callable(observation) else None
        if self._custom is None:
            self.name = one_of("observation", observation, ENCODINGS)
            writer = WRITERS[self.name]
            self.shapes, self.dtype, self.vocabulary = writer.shapes(self.rules), writer.dtype(dtype), writer.vocabulary
        else:
            self.dtype = checked_dtype(dtype)
            self.name, first = "custom", GameBatch(1, self.rules, seed=0).views()
            self.shapes = {"custom": (np.size(self._custom(first if is_batched(self._custom) else first[0])),)}
        self.size = size_of(self.shapes)
        self.slices = slices_of(self.shapes)

    def space(self) -> spaces.Box:
        """The Gymnasium space of one observation."""
        if self.vocabulary:
            return spaces.Box(0, len(self.vocabulary) - 1, (self.size,), np.int64)
        low, high = (0.0, 1.0) if self._custom is None else (-128, 127) if self.dtype == np.int8 else (-np.inf, np.inf)
        return spaces.Box(low, high, (self.size,), self.dtype.type)

    def __call__(self, view: SeatView | ViewBatch) -> Out:
        if not isinstance(view, ViewBatch):
            return self(ViewBatch.of([view]))[0]
        if view.rules.players != self.rules.players:
            raise HeartsError(f"This encoding is for {self.rules.players} players, but the view is not.")
        if not len(view):
            return np.empty((0, self.size), self.dtype)
        encoded = view.encode(self.name if self._custom is None else self._custom, self.dtype)
        if encoded.shape[1] != self.size:
            raise wrong_length(self.size, encoded[0])
        return encoded

    def observe(self, games: GameBatch, seats: Seats) -> tuple[Out, Masks]:
        """What `seats`, int [n], observe in `games`: the observations [n, size], and the action masks, int8 [n, 52]."""
        if not isinstance(games, GameBatch) or games.rules.players != self.rules.players:
            raise HeartsError(f"This encoding observes a GameBatch of {self.rules.players} players.")
        out, masks = self._buffers(len(games))
        self._write(games._states, whole_numbers("seats", seats, (len(games),), 0, self.rules.players - 1), out, masks)
        return out, masks

    # The envs call the methods below on their own states, which saves making a concealed copy.

    def _of_state(self, state: State, seat: int) -> Out:
        if self._custom is not None:
            return self(self._views(state[None], np.array([seat])))[0]
        out = np.empty(self.size, self.dtype)
        WRITERS[self.name].one(state, seat, out, 0)
        return out

    def _buffers(self, rows: int) -> tuple[Out, Masks]:
        return np.empty((rows, self.size), self.dtype), np.empty((rows, CARDS), np.int8)

    def _write(self, states: States, seats: Seats, out: Out, masks: Masks) -> None:
        if self._custom is None:
            WRITERS[self.name].many(states, seats, out, masks)
        else:
            views = self._views(states, seats)
            out[:], masks[:] = self(views), views.legal

    def _views(self, states: States, seats: Seats) -> ViewBatch:
        return ViewBatch._around(self.rules, concealed(states, np.arange(len(states)), seats), seats.copy())
