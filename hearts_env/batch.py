"""Many tables stepped at once."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hearts_env.engine.dealing import deal_all, next_episode, next_hand
from hearts_env.engine.jit import kernel
from hearts_env.engine.rng import Streams, new_streams, random_card
from hearts_env.engine.scoring import FINISHED, GOES_ON, TRUNCATED, hand_score
from hearts_env.engine.sets import has
from hearts_env.engine.table import CYCLE_POSITION, DEALER_STREAM, LEGAL, SCORE, TURN, Tables, new_tables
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
def _advance(
    tables: Tables,
    actions: Integers,
    kind: int,
    whole_games: bool,
    seats: Seats,
    rewards: NDArray[np.float32],
    statuses: NDArray[np.int8],
    totals: Integers,
) -> None:
    for row in range(len(tables)):
        table = tables[row]
        status = FINISHED  # a forfeit, which the caller pays
        if has(table[LEGAL], actions[row]):
            status = move_and_pay(table, actions[row], kind, whole_games, rewards[row])
        if status < HAND_GOES_ON:
            for seat in range(totals.shape[1]):
                totals[row, seat] = table[SCORE + seat] + hand_score(table, seat)
            if status == GOES_ON:
                next_hand(table)
            else:
                next_episode(table, whole_games)
        statuses[row] = status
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
        tables = self._tables = new_tables(self.rules, self._tables[:, DEALER_STREAM])
        if not self._payer.whole_games:
            tables[:, CYCLE_POSITION] = np.arange(self.num_tables)
        deal_all(tables)
        self._started = True
        seats, never = tables[:, TURN].copy(), np.zeros(self.num_tables, bool)
        return BatchStep(seats, *self.encoding.of_tables(tables, seats), self._no_rewards(), never, never.copy())

    def sample_actions(self) -> Integers:
        """A uniformly random legal action for each table. It does not affect the deals."""
        tables, actions = self._dealt(), np.empty(self.num_tables, np.int64)
        _sample(tables, self._action_streams, actions)
        return actions

    def step(self, actions: ArrayLike) -> BatchStep:
        tables, cards = self._dealt(), as_actions(actions, self.num_tables)
        payer, rewards = self._payer, self._no_rewards()
        forfeited = self._umpire.forfeited_rows(tables, cards)
        for row in forfeited:
            rewards[row] = payer.forfeit(tables[row])
        before = tables[:, SCORE : SCORE + self.rules.players].copy() if payer.custom else None
        seats, statuses = np.empty(self.num_tables, np.int64), np.empty(self.num_tables, np.int8)
        totals = np.empty((self.num_tables, self.rules.players if payer.custom else 0), np.int64)
        observations, masks = self.encoding.buffers(self.num_tables)

        def step_share(rows: slice) -> None:
            share, on_turn = tables[rows], seats[rows]
            _advance(
                share, cards[rows], payer.kind, payer.whole_games, on_turn, rewards[rows], statuses[rows], totals[rows]
            )
            self.encoding.write(share, on_turn, observations[rows], masks[rows])

        self._on_all_shares(step_share)
        if before is not None:
            for row in np.setdiff1d(np.flatnonzero(statuses < HAND_GOES_ON), forfeited):
                rewards[row] = payer.custom_rewards(totals[row] - before[row], totals[row], int(statuses[row]))
        truncated = statuses == TRUNCATED
        return BatchStep(seats, observations, masks, rewards, (statuses == FINISHED) | truncated, truncated)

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

    def _no_rewards(self) -> NDArray[np.float32]:
        return np.zeros((self.num_tables, self.rules.players), np.float32)

    def _on_all_shares(self, work: Callable[[slice], None]) -> None:
        others = [_pool(os.getpid()).submit(work, rows) for rows in self._shares[1:]]
        try:
            work(self._shares[0])
        finally:
            for other in others:
                other.result()
