"""Many tables stepped at once."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hearts_env.engine.dealing import dealt_tables, next_episode, next_hand
from hearts_env.engine.jit import kernel
from hearts_env.engine.rng import Streams, new_streams, random_card
from hearts_env.engine.scoring import FINISHED, GOES_ON, TRUNCATED, hand_score, total_score
from hearts_env.engine.sets import has
from hearts_env.engine.table import DEALER_STREAM, LEGAL, PLAYERS, TURN, Table, Tables, new_tables
from hearts_env.errors import HeartsError, whole_number
from hearts_env.game import Game
from hearts_env.observations.encoding import Encoder, Encoding, Masks, Seats
from hearts_env.observations.layout import Out, size_of
from hearts_env.observations.plain import state_shapes, write_state
from hearts_env.render import Renderer
from hearts_env.rewards import HAND_GOES_ON, Payer, RewardFunction, move_and_pay
from hearts_env.rules import RulesLike, as_rules
from hearts_env.umpire import Umpire, as_actions
from hearts_env.view import SeatView

MAX_TABLES = 1 << 20
Integers = NDArray[np.int64]


class BatchStep(NamedTuple):
    """Fresh arrays, one row per table. Where `done`, the seat, observation and mask already start the next episode."""

    seat: Seats
    observation: Out
    action_mask: Masks
    rewards: NDArray[np.float32]  # [tables, seats]
    done: NDArray[np.bool_]
    truncated: NDArray[np.bool_]  # done, because a game reached the hand limit


@kernel
def _sample(tables: Tables, streams: Streams, actions: Integers) -> None:
    for row in range(len(tables)):
        actions[row] = random_card(streams, row, tables[row, LEGAL])


@kernel
def _note_hand(table: Table, status: int, note: Integers) -> None:
    note[0] = status
    for seat in range(table[PLAYERS] if status < HAND_GOES_ON else 0):
        note[1 + seat] = hand_score(table, seat)
        note[1 + table[PLAYERS] + seat] = total_score(table, seat)


@kernel
def _advance(
    tables: Tables,
    actions: Integers,
    kind: int,
    whole_games: bool,
    hands: Integers,
    seats: Seats,
    rewards: NDArray[np.float32],
    done: NDArray[np.bool_],
    truncated: NDArray[np.bool_],
) -> None:
    for row in range(len(tables)):
        table = tables[row]
        status = FINISHED  # a forfeit, which the caller pays
        if has(table[LEGAL], actions[row]):
            status = move_and_pay(table, actions[row], kind, whole_games, rewards[row])
        if hands.shape[1]:
            _note_hand(table, status, hands[row])
        if status == GOES_ON:
            next_hand(table)
        elif status < HAND_GOES_ON:
            done[row], truncated[row] = True, status == TRUNCATED
            next_episode(table, whole_games)
        seats[row] = table[TURN]


@kernel
def _write_states(tables: Tables, out: Out) -> None:
    for row in range(len(tables)):
        write_state(tables[row], out[row])


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Plain threads, one pool per process: a forked child cannot use its parent's."""
    return ThreadPoolExecutor(thread_name_prefix=f"hearts-{process}")


class BatchEnv:
    """`tables` independent games that each take one action per step, and start again when they end.

    The options are those of `hearts_env.env`. Results depend on the seed and never on `threads`.
    """

    def __init__(
        self,
        tables: int,
        rules: RulesLike = "standard",
        seed: int | None = None,
        dtype: DTypeLike = "float32",
        *,
        episode: str = "hand",
        reward: str | RewardFunction = "penalty",
        observation: str | Encoder = "compact",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        threads: int = 1,
    ) -> None:
        self.num_tables = whole_number("tables", tables, 1, MAX_TABLES)
        self.rules = as_rules(rules)
        self.encoding = Encoding(observation, self.rules, dtype)
        self._payer = Payer(self.rules, episode, reward)
        self._umpire = Umpire(self.rules, on_illegal)
        self._renderer = Renderer(render_mode)
        edges = np.linspace(0, self.num_tables, whole_number("threads", threads, 1, 1024) + 1).astype(int).tolist()
        self._shares = [slice(start, end) for start, end in itertools.pairwise(edges) if start < end]
        self._seed(seed)
        self._started = False

    def _seed(self, seed: int | None) -> None:
        self._tables = new_tables(self.rules, new_streams(seed, self.num_tables))
        self._action_streams = new_streams(seed, self.num_tables, 1)

    def reset(self, seed: int | None = None) -> BatchStep:
        """Deal new episodes. Single hands start spread over the pass cycle, so every batch holds each direction."""
        if seed is not None:
            self._seed(seed)
        positions = 0 if self._payer.whole_games else np.arange(self.num_tables)
        tables = self._tables = dealt_tables(self.rules, self._tables[:, DEALER_STREAM], positions)
        self._started = True
        step = self._blank_step()
        step.seat[:] = tables[:, TURN]
        self.encoding.write(tables, step.seat, step.observation, step.action_mask)
        return step

    def sample_actions(self) -> Integers:
        """A uniformly random legal action for each table. It does not affect the deals."""
        actions = np.empty(self.num_tables, np.int64)
        self._in_shares(_sample, self._dealt(), self._action_streams, actions)
        return actions

    def step(self, actions: ArrayLike) -> BatchStep:
        tables, size, payer = self._dealt(), self.num_tables, self._payer
        cards = as_actions(actions, size)
        forfeited = self._umpire.forfeited_rows(tables, cards)
        step = self._blank_step()
        for row in forfeited:
            step.rewards[row] = payer.forfeit(tables[row])
        # For a user's reward function: the status after each move, then a finished hand's points and totals.
        hands = np.empty((size, 1 + 2 * self.rules.players if payer.custom else 0), np.int64)
        self._in_shares(self._step_tables, tables, cards, hands, *step)
        if payer.custom:
            for row in np.setdiff1d(np.flatnonzero(hands[:, 0] < HAND_GOES_ON), forfeited):
                points, totals = hands[row, 1:].reshape(2, -1)
                step.rewards[row] = payer.custom_rewards(points, totals, int(hands[row, 0]))
        return step

    def _step_tables(self, tables: Tables, cards: Integers, hands: Integers, *step: Any) -> None:
        seats, observations, masks, rewards, done, truncated = step
        _advance(tables, cards, self._payer.kind, self._payer.whole_games, hands, seats, rewards, done, truncated)
        self.encoding.write(tables, seats, observations, masks)

    def view(self, table: int, seat: int | None = None) -> SeatView:
        """What `seat` knows at one table; by default, the seat on turn."""
        return self._game(table).view(seat)

    def state(self) -> Out:
        """All hands of every table, for centralised critics."""
        out = np.empty((self.num_tables, size_of(state_shapes(self.rules))), self.encoding.dtype)
        _write_states(self._dealt(), out)
        return out

    def render(self, table: int = 0) -> str | NDArray[np.uint8] | None:
        return self._renderer(self._game(table))

    def _game(self, table: int) -> Game:
        return Game.from_table(self.rules, self._dealt()[whole_number("table", table, 0, self.num_tables - 1)])

    def _dealt(self) -> Tables:
        if not self._started:
            raise HeartsError("Call reset() first.")
        return self._tables

    def _blank_step(self) -> BatchStep:
        size = self.num_tables
        rewards, done, truncated = (
            np.zeros((size, self.rules.players), np.float32),
            np.zeros(size, bool),
            np.zeros(size, bool),
        )
        return BatchStep(np.empty(size, np.int64), *self.encoding.buffers(size), rewards, done, truncated)

    def _in_shares(self, work: Callable[..., None], *arrays: NDArray[Any]) -> None:
        """Call `work` on each thread's rows of `arrays`."""
        if len(self._shares) == 1:
            work(*arrays)
            return
        own, *shares = ([array[rows] for array in arrays] for rows in self._shares)
        others = [_pool(os.getpid()).submit(work, *share) for share in shares]
        try:
            work(*own)
        finally:
            for other in others:
                other.result()
