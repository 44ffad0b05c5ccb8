"""Duels: two cards for one decision, each played out in the true deal.

PPO learns only about the cards that the policy still tries. A duel also asks about those that it has given up on.
"""

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import Cards
from hearts_agents.bots.expert.moon import sole_taker
from hearts_agents.neural.playable import Forward
from hearts_agents.neural.sampling import pick_cards
from hearts_agents.play_out import play_out
from hearts_env.cards import POINT_CARDS
from hearts_env.kernels import GONE, NOBODY, PLAY_COUNT, PLAYERS, TRICK, TURN, States, kernel, penalty_points
from hearts_env.rows import Rows
from hearts_env.seeds import Streams
from hearts_env.view_batch import ViewBatch
from hearts_train.selfplay.playing import Learner, Lineup
from hearts_train.selfplay.rewards import HandReward
from hearts_train.selfplay.rollout import DUEL_TEMPERATURE, Duels, Floats, Rollout

_FIRST_TRICK = 4  # earlier play-outs are long, and mostly luck
# How often each kind of decision is drawn. They follow what search gained over a trained policy.
_OWN_SHOT, _NO_POINTS_YET, _OTHERS_SHOT, _OTHERWISE = 1.0, 0.25, 0.25, 0.08
_POINTS_OF_A_THREAT = 4


@kernel
def _write_stakes(states: States, stakes: NDArray[np.float64]) -> None:
    """It reads views only: choosing duels by the hidden cards would bias what the seat learns."""
    for row in range(len(states)):
        state = states[row]
        taker, points = sole_taker(state), penalty_points(state[GONE] & ~state[TRICK] & POINT_CARDS)
        if state[PLAY_COUNT] < (_FIRST_TRICK - 1) * state[PLAYERS]:
            stakes[row] = 0.0
        elif taker == state[TURN]:
            stakes[row] = _OWN_SHOT
        elif taker != NOBODY and points >= _POINTS_OF_A_THREAT:
            stakes[row] = _OTHERS_SHOT
        else:
            stakes[row] = _OTHERWISE if points else _NO_POINTS_YET


def draw_decisions(views: ViewBatch, count: int, rng: np.random.Generator) -> Rows:
    """Up to `count` different rows, favouring those with a moon shot in reach."""
    stakes = np.empty(len(views))
    _write_stakes(views._states, stakes)
    rows = np.flatnonzero(stakes)
    return rows[np.argsort(rng.exponential(size=len(rows)) / stakes[rows])[:count]]


def pick_pairs(views: ViewBatch, logits: Floats, stream: Streams) -> Cards:
    """[views, 2]: the best card, and a rival that is not equivalent to it."""
    choices = views.distinct()
    favourites = pick_cards(logits, choices, 0.0, stream)
    choices[np.arange(len(views)), favourites] = False
    return np.column_stack([favourites, pick_cards(logits, choices, DUEL_TEMPERATURE, stream)])


def play_duels(
    policy: Forward, rollout: Rollout, rows: Rows, lineup: Lineup, reward: HandReward, stream: Streams
) -> Duels:
    """Play both cards of each of `rows` out, with the game's own opponents and the policy's best cards."""
    views = rollout.views[rows]
    if not len(rows):
        return Duels(rows, np.empty((0, 2), np.int64), np.empty(0, np.float32))
    cards = pick_pairs(views, policy(rollout.features[rows])[0], stream)
    branches = rollout.true_positions[rows.repeat(2)]
    branches.play(cards.ravel())
    play_out(branches, lineup.seating(Learner(policy, stream, greedy=True), rollout.game[rows].repeat(2)))
    paid = reward(branches).reshape(len(rows), 2, -1)[np.arange(len(rows)), :, views.seat]
    return Duels(rows, cards, paid[:, 0] - paid[:, 1])
