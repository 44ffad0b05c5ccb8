"""The rewards, unscaled. docs/env.md says when each is paid."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearts_env.engine.intrinsics import count
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import move
from hearts_env.engine.scoring import (
    ALL_POINTS,
    FINISHED,
    GOES_ON,
    game_status,
    hand_score,
    leaders,
    trick_points,
)
from hearts_env.engine.sets import has
from hearts_env.engine.table import HAND_OVER, PHASE, PLAYERS, SCORE, TAKEN, TARGET, TRICK, TURN, Table
from hearts_env.errors import HeartsError, brief, one_of
from hearts_env.rules import Rules

REWARDS = ("penalty", "relative", "trick", "win")
PENALTY, RELATIVE, PER_TRICK, WIN = range(4)

# What a move led to. The first three are the statuses of a game after a finished hand.
HAND_GOES_ON, TRICK_PAID = 3, 4

# Called at each hand's end with (the hand's points, the totals with them, whether the episode ends), per seat.
RewardFunction: TypeAlias = Callable[[NDArray[np.int64], NDArray[np.int64], bool], ArrayLike]


@kernel
def _pay_for_hand(table: Table, kind: int, status: int, last_trick: int, rewards: NDArray[Any]) -> None:
    players = table[PLAYERS]
    mean = 0.0
    for seat in range(players):
        rewards[seat] = -hand_score(table, seat)
        mean += rewards[seat]
    mean /= players
    for seat in range(players):
        if kind == RELATIVE:
            rewards[seat] -= mean
        elif kind == PER_TRICK:
            rewards[seat] += trick_points(table, table[TAKEN + seat] & ~last_trick)
        elif kind == WIN:
            rewards[seat] = has(leaders(table), seat) / count(leaders(table)) if status == FINISHED else 0.0


@inlined
def move_and_pay(table: Table, card: int, kind: int, whole_games: bool, rewards: NDArray[Any]) -> int:
    """Make a legal move, write what it pays into the zeroed `rewards`, and say what it led to."""
    trick = table[TRICK] | 1 << card
    move(table, card)
    if table[PHASE] == HAND_OVER:
        status = game_status(table) if whole_games else FINISHED
        _pay_for_hand(table, kind, status, trick, rewards)
        return status
    if kind == PER_TRICK and count(trick) == table[PLAYERS]:
        rewards[table[TURN]] = -trick_points(table, trick)
        return TRICK_PAID
    return HAND_GOES_ON


class Payer:
    """An env's choice of episode and reward, and the payments that kernels do not make."""

    def __init__(self, rules: Rules, episode: str, reward: str | RewardFunction) -> None:
        self.rules = rules
        self.whole_games = one_of("episode", episode, ("hand", "game")) == "game"
        self.custom = reward if callable(reward) else None
        self.kind = PENALTY if self.custom else REWARDS.index(one_of("reward", reward, REWARDS))
        if self.kind == WIN and not self.whole_games:
            raise HeartsError("The reward 'win' needs episode='game': a single hand has no winner.")

    def custom_rewards(self, points: NDArray[np.int64], scores: NDArray[np.int64], status: int) -> NDArray[np.float64]:
        assert self.custom is not None
        returned = self.custom(points.copy(), scores.copy(), status != GOES_ON)
        try:
            rewards = np.array(returned, np.float64)
        except (TypeError, ValueError):
            rewards = np.empty(0)
        if rewards.shape != points.shape or not np.isfinite(rewards).all():
            raise HeartsError(f"A reward function must return one finite number per seat, not {brief(returned)}.")
        return rewards

    def forfeit(self, table: Table) -> NDArray[np.float64]:
        """Rewards that leave the seat on turn with an episode total no better than any legal play could give."""
        players, offender = self.rules.players, int(table[TURN])
        scores = table[SCORE : SCORE + players]
        is_offender = np.arange(players) == offender
        if self.kind == WIN:
            return ~is_offender / (players - 1)
        worst = self._worst_total(table)
        if self.custom:
            points = is_offender * max(ALL_POINTS, worst - int(scores[offender]))
            return self.custom_rewards(points, scores + points, FINISHED)
        charged = float(scores[offender]) - (scores.mean() if self.kind == RELATIVE else 0) if self.whole_games else 0
        if self.kind == PER_TRICK:
            charged += trick_points(table, table[TAKEN + offender])
        return np.where(is_offender, min(0.0, charged - worst), 0.0)

    def _worst_total(self, table: Table) -> int:
        rules = self.rules
        if not self.whole_games:
            return ALL_POINTS
        mean_can_fall = self.kind == RELATIVE and (rules.moon == "subtract" or rules.no_trick_bonus)
        if rules.tie == "play_on" or mean_can_fall:  # then only the hand limit bounds the loss
            return ALL_POINTS * rules.hand_limit
        return int(max(table[TARGET] - 1, table[SCORE + table[TURN]])) + ALL_POINTS
