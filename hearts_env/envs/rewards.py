"""The rewards, unscaled. docs/env.md says when each is paid."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearts_env.batching import is_batched
from hearts_env.cards import FULL_DECK
from hearts_env.engine.intrinsics import count
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import move
from hearts_env.engine.scoring import (
    ALL_POINTS,
    FINISHED,
    game_status,
    hand_score,
    leaders,
    trick_points,
)
from hearts_env.engine.sets import has
from hearts_env.engine.state import HAND_OVER, PHASE, PLAYERS, TAKEN, TRICK, TURN, State, States
from hearts_env.errors import HeartsError, brief, one_of
from hearts_env.game import Game
from hearts_env.game_batch import GameBatch
from hearts_env.rules import Rules
from hearts_env.view_batch import Flags, Integers

REWARDS = ("penalty", "relative", "trick", "win")
PENALTY, RELATIVE, PER_TRICK, WIN = range(4)

# What a move led to. The first three are the statuses of a game after a finished hand.
HAND_GOES_ON, TRICK_PAID = 3, 4

# Called at each hand's end with (the hand's points, the totals with them, whether the episode ends), per seat.
# If it is marked @batched, each of those has a row for every finished hand: [n, seats], [n, seats] and [n, 1].
RewardFunction: TypeAlias = Callable[[Integers, Integers, Any], ArrayLike]


@kernel
def _pay_for_hand(state: State, kind: int, status: int, last_trick: int, rewards: NDArray[Any]) -> None:
    players = state[PLAYERS]
    mean = 0.0
    for seat in range(players):
        rewards[seat] = -hand_score(state, seat)
        mean += rewards[seat]
    mean /= players
    for seat in range(players):
        if kind == RELATIVE:
            rewards[seat] -= mean
        elif kind == PER_TRICK:
            rewards[seat] += trick_points(state, state[TAKEN + seat] & ~last_trick)
        elif kind == WIN:
            rewards[seat] = has(leaders(state), seat) / count(leaders(state)) if status == FINISHED else 0.0


@inlined
def move_and_pay(state: State, card: int, kind: int, whole_games: bool, rewards: NDArray[Any]) -> int:
    """Make a legal move, write what it pays into the zeroed `rewards`, and say what it led to."""
    trick = state[TRICK] | 1 << card
    move(state, card)
    if state[PHASE] == HAND_OVER:
        status = game_status(state) if whole_games else FINISHED
        _pay_for_hand(state, kind, status, trick, rewards)
        return status
    if kind == PER_TRICK and count(trick) == state[PLAYERS]:
        rewards[state[TURN]] = -trick_points(state, trick)
        return TRICK_PAID
    return HAND_GOES_ON


@kernel
def _pay_for_hands(states: States, kind: int, whole_games: bool, rewards: NDArray[np.float64]) -> None:
    for row in range(len(states)):
        status = game_status(states[row]) if whole_games else FINISHED
        _pay_for_hand(states[row], kind, status, FULL_DECK, rewards[row])


class Reward:
    """A reward under given rules and a kind of episode: a built-in name, or a user's function."""

    def __init__(self, rules: Rules, episode: str, reward: str | RewardFunction | None) -> None:
        self.rules = rules
        self.whole_games = one_of("episode", episode, ("hand", "game")) == "game"
        if reward is None:  # summed over a game, any cost in points is least for a seat that loses quickly
            reward = "win" if self.whole_games else "penalty"
        self.custom = reward if callable(reward) else None
        self.kind = PENALTY if self.custom else REWARDS.index(one_of("reward", reward, REWARDS))
        self.pays_tricks = self.kind == PER_TRICK
        if self.kind == WIN and not self.whole_games:
            raise HeartsError("The reward 'win' needs episode='game': a single hand has no winner.")

    def of_hands(self, finished: GameBatch) -> NDArray[np.float64]:
        """[n, seats]: all that each finished hand has paid."""
        if self.custom:
            return self.call_custom(finished.hand_points, finished.scores, finished.over | (not self.whole_games))
        rewards = np.empty((len(finished), self.rules.players))
        _pay_for_hands(finished._states, self.kind, self.whole_games, rewards)
        return rewards

    def so_far(self, games: GameBatch) -> NDArray[np.float64]:
        """[n, seats]: what each unfinished hand has paid already."""
        return 0.0 - games.points.astype(float) if self.pays_tricks else np.zeros((len(games), self.rules.players))

    def call_custom(self, points: Integers, scores: Integers, done: Flags) -> NDArray[np.float64]:
        """The user's function, for one finished hand per row."""
        assert self.custom is not None
        if is_batched(self.custom) and len(points):
            return _checked(self.custom(points.copy(), scores.copy(), done[:, None].copy()), points.shape)
        hands = zip(points.copy(), scores.copy(), done.tolist(), strict=True)
        return np.array([_checked(self.custom(*hand), points.shape[1:]) for hand in hands]).reshape(points.shape)

    def forfeit(self, game: Game) -> NDArray[np.float64]:
        """Rewards that leave the seat on turn with an episode total no better than any legal play could give."""
        players, offender, scores = self.rules.players, game.turn, np.array(game.scores)
        is_offender = np.arange(players) == offender
        if self.kind == WIN:
            return ~is_offender / (players - 1)
        worst = self._worst_total(int(scores[offender]))
        if self.custom:
            points = is_offender * max(ALL_POINTS, worst - int(scores[offender]))
            return self.call_custom(points[None], (scores + points)[None], np.ones(1, bool))[0]
        charged = float(scores[offender]) - (scores.mean() if self.kind == RELATIVE else 0) if self.whole_games else 0
        if self.pays_tricks:
            charged += game.view().points[offender]
        return np.where(is_offender, min(0.0, charged - worst), 0.0)

    def _worst_total(self, score: int) -> int:
        rules = self.rules
        if not self.whole_games:
            return ALL_POINTS
        mean_can_fall = self.kind == RELATIVE and (rules.moon == "subtract" or rules.no_trick_bonus)
        if rules.tie == "play_on" or mean_can_fall:  # then only the hand limit bounds the loss
            return ALL_POINTS * rules.hand_limit
        return max(math.ceil(rules.target_score) - 1, score) + ALL_POINTS


def _checked(returned: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
    try:
        rewards = np.array(returned, np.float64)
    except (TypeError, ValueError):
        rewards = np.empty(0)
    if rewards.shape != shape or not np.isfinite(rewards).all():
        raise HeartsError(
            f"A reward function must return one finite number per seat, in the shape {shape}, not {brief(returned)}."
        )
    return rewards
