"""Many games stepped at once."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hearts_env.encoding import Encoding
from hearts_env.engine import fields
from hearts_env.engine.dealing import dealt_states, next_episode, next_hand
from hearts_env.engine.jit import kernel
from hearts_env.engine.rng import random_card
from hearts_env.engine.scoring import FINISHED, GOES_ON, TRUNCATED, hand_score, total_score
from hearts_env.engine.sets import has
from hearts_env.engine.state import LEGAL, PLAYERS, TURN, Seats, State, States
from hearts_env.envs.illegal_moves import IllegalMoves, as_actions
from hearts_env.envs.rewards import HAND_GOES_ON, Reward, RewardFunction, move_and_pay
from hearts_env.errors import HeartsError, brief, whole_number
from hearts_env.game import Game
from hearts_env.game_batch import MAX_GAMES, GameBatch
from hearts_env.observations.layout import Out, size_of
from hearts_env.observations.plain import state_shapes, write_state
from hearts_env.observations.writers import Masks
from hearts_env.rendering.modes import Renderer
from hearts_env.rules import RulesLike, as_rules
from hearts_env.seeds import Streams, new_streams
from hearts_env.threads import SharedWork
from hearts_env.view import SeatView
from hearts_env.view_batch import Encoder, Integers, ViewBatch


class BatchStep(NamedTuple):
    """What a BatchEnv of `n` games returns. Where `done`, the seat, observation and mask are of the next episode."""

    seat: Seats
    """int64 [n]: the seat on turn."""
    observation: Out
    """float32 or int8 [n, size]: that seat's observation."""
    action_mask: Masks
    """int8 [n, 52]: its legal cards."""
    rewards: NDArray[np.float32]
    """float32 [n, seats]: what the step paid each seat."""
    done: NDArray[np.bool_]
    """bool [n]: the step ended an episode."""
    truncated: NDArray[np.bool_]
    """bool [n]: it ended because the game reached `Rules.hand_limit`."""


@kernel
def _sample(states: States, streams: Streams, actions: Integers) -> None:
    for row in range(len(states)):
        actions[row] = random_card(streams, row, states[row, LEGAL])


@kernel
def _note_hand(state: State, status: int, note: Integers) -> None:
    note[0] = status
    for seat in range(state[PLAYERS] if status < HAND_GOES_ON else 0):
        note[1 + seat] = hand_score(state, seat)
        note[1 + state[PLAYERS] + seat] = total_score(state, seat)


@kernel
def _advance(
    states: States,
    actions: Integers,
    kind: int,
    whole_games: bool,
    hands: Integers,
    seats: Seats,
    rewards: NDArray[np.float32],
    done: NDArray[np.bool_],
    truncated: NDArray[np.bool_],
) -> None:
    for row in range(len(states)):
        state = states[row]
        status = FINISHED  # a forfeit, which the caller pays
        if has(state[LEGAL], actions[row]):
            status = move_and_pay(state, actions[row], kind, whole_games, rewards[row])
        if hands.shape[1]:
            _note_hand(state, status, hands[row])
        if status == GOES_ON:
            next_hand(state)
        elif status < HAND_GOES_ON:
            done[row], truncated[row] = True, status == TRUNCATED
            next_episode(state, whole_games)
        seats[row] = state[TURN]


@kernel
def _write_states(states: States, out: Out) -> None:
    for row in range(len(states)):
        write_state(states[row], out[row])


class BatchEnv:
    """Many independent games that each take one action per step, and start again when they end.

    The arguments that are not listed are those of `hearts_env.env`.

    Args:
        tables: The number of games, `n`.
        seed: Fixes the deals, and `sample_actions`.
        dtype: Of the observations: "float32", or "int8", which is faster.
        threads: The most that it will use. Results never depend on it.
    """

    def __init__(
        self,
        tables: int,
        rules: RulesLike = "standard",
        seed: int | None = None,
        dtype: DTypeLike = "float32",
        *,
        episode: str = "hand",
        reward: str | RewardFunction | None = None,
        observation: str | Encoder = "compact",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        threads: int = 1,
    ) -> None:
        self.num_tables = whole_number("tables", tables, 1, MAX_GAMES)
        self.rules = as_rules(rules)
        self.encoding = Encoding(observation, self.rules, dtype)
        self._state_dtype = np.int8 if np.dtype(dtype) == np.int8 else np.float32
        self._reward = Reward(self.rules, episode, reward)
        self._illegal_moves = IllegalMoves(on_illegal, self.num_tables)
        self._renderer = Renderer(render_mode)
        threads = whole_number("threads", threads, 1, 1024)
        self._stepping, self._sampling = SharedWork(self.num_tables, threads), SharedWork(self.num_tables, threads)
        self._games: GameBatch | None = None
        self._seed(seed)

    def _seed(self, seed: int | None) -> None:
        self._first_dealers = new_streams(seed, self.num_tables)
        self._action_streams = new_streams(seed, self.num_tables, 1)

    def reset(self, seed: int | None = None) -> BatchStep:
        """Deal new episodes. Single hands start spread over the pass cycle, so every batch holds each direction."""
        if seed is not None:
            self._seed(seed)
        fresh = seed is not None or self._games is None
        dealers = self._first_dealers if fresh else fields.dealer_stream(self._dealt()._states)
        positions = 0 if self._reward.whole_games else np.arange(self.num_tables)
        return self._start(GameBatch._around(self.rules, dealt_states(self.rules, dealers, positions)))

    def games(self) -> GameBatch:
        """A copy of the games, hidden cards and future deals included."""
        return self._dealt().clone()

    def load(self, games: GameBatch) -> BatchStep:
        """Go on from a copy of `games`, as after `reset`. A finished hand is dealt on at once, and pays nothing."""
        if not isinstance(games, GameBatch) or len(games) != self.num_tables or games.rules != self.rules:
            wanted = f"a GameBatch of {self.num_tables:,} under {self.rules.describe()} rules"
            raise HeartsError(f"This env loads {wanted}, not {brief(games, 200)}.")
        games = games.clone()
        if self._reward.whole_games:
            games.next_hand()
        games.restart(games.hand_over, "game" if self._reward.whole_games else "hand")
        return self._start(games)

    def _start(self, games: GameBatch) -> BatchStep:
        self._games, step = games, self._blank_step()
        step.seat[:] = games.turn
        self.encoding._write(games._states, step.seat, step.observation, step.action_mask)
        return step

    def views(self) -> ViewBatch:
        """What the seat on turn knows in each game."""
        return self._dealt().views()

    def sample_actions(self) -> Integers:
        """int64 [n]: a uniformly random legal card for each game. It does not affect the deals."""
        states, streams, actions = self._dealt()._states, self._action_streams, np.empty(self.num_tables, np.int64)
        self._sampling(lambda rows: _sample(states[rows], streams[rows], actions[rows]))
        return actions

    def step(self, actions: ArrayLike) -> BatchStep:
        """Pass or play `actions`, int [n]. With on_illegal="raise", one bad action raises before any game moves."""
        games, size, reward = self._dealt(), self.num_tables, self._reward
        cards = as_actions(actions, size)
        forfeited = self._illegal_moves.forfeited_rows(games, cards)
        step = self._blank_step()
        for row in forfeited:
            step.rewards[row] = reward.forfeit(games.game(row))
        # For a user's reward function: the status after each move, then a finished hand's points and totals.
        hands = np.empty((size, 1 + 2 * self.rules.players if reward.custom else 0), np.int64)
        self._stepping(functools.partial(self._step_rows, (games._states, cards, hands, *step)))
        if reward.custom:
            rows = np.setdiff1d(np.flatnonzero(hands[:, 0] < HAND_GOES_ON), forfeited)
            points, totals = np.split(hands[rows, 1:], 2, axis=1)
            step.rewards[rows] = reward.call_custom(points, totals, step.done[rows])
        return step

    def _step_rows(self, arrays: tuple[NDArray[Any], ...], rows: slice) -> None:
        own = arrays if rows.stop - rows.start == self.num_tables else [array[rows] for array in arrays]
        states, cards, hands, seats, observations, masks, rewards, done, truncated = own
        _advance(states, cards, self._reward.kind, self._reward.whole_games, hands, seats, rewards, done, truncated)
        self.encoding._write(states, seats, observations, masks)

    def view(self, table: int, seat: int | None = None) -> SeatView:
        """What `seat` knows in one game; by default, the seat on turn."""
        return self._game(table).view(seat)

    def state(self) -> Out:
        """float32 or int8 [n, 1006] for four players: all hands, for a centralised critic."""
        out = np.empty((self.num_tables, size_of(state_shapes(self.rules))), self._state_dtype)
        _write_states(self._dealt()._states, out)
        return out

    def render(self, table: int = 0) -> str | NDArray[np.uint8] | None:
        """Show all hands of one game, as text or as uint8 [height, width, 3]."""
        return self._renderer(self._game(table))

    def _game(self, table: int) -> Game:
        return self._dealt().game(whole_number("table", table, 0, self.num_tables - 1))

    def _dealt(self) -> GameBatch:
        if self._games is None:
            raise HeartsError("Call reset() first.")
        return self._games

    def _blank_step(self) -> BatchStep:
        size = self.num_tables
        rewards, done, truncated = (
            np.zeros((size, self.rules.players), np.float32),
            np.zeros(size, bool),
            np.zeros(size, bool),
        )
        return BatchStep(np.empty(size, np.int64), *self.encoding._buffers(size), rewards, done, truncated)
