"""Duels: two cards for one decision, each played out in the true deal.

PPO learns only about the cards that the policy still tries. A duel also asks about those that it has given up on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from hearts_agents.agent import Cards, Rows, play_cards
from hearts_agents.arena.play import Player, Seating
from hearts_agents.bots.expert.moon import sole_taker
from hearts_agents.choices import real_choices
from hearts_agents.neural.agent import pick_cards
from hearts_agents.neural.network import Policy
from hearts_env.cards import POINT_CARDS
from hearts_env.engine.jit import kernel
from hearts_env.engine.rng import Streams
from hearts_env.engine.scoring import NOBODY, penalty_points
from hearts_env.engine.table import GONE, LEGAL, PLAY_COUNT, PLAYERS, TRICK, TURN, Tables
from hearts_env.rules import Rules
from hearts_train.advantages import Floats
from hearts_train.rollout import Decisions, logits_of, play_out

TEMPERATURE = 4.0  # of the logits in a duel, so that an unlikely card is still drawn and still has a gradient
_FIRST_TRICK = 3  # earlier play-outs are long, and mostly luck
# How often each kind of decision is drawn. They follow what search gained over a trained policy.
_OWN_SHOT, _NO_POINTS_YET, _OTHERS_SHOT, _OTHERWISE = 1.0, 0.25, 0.25, 0.08
_POINTS_OF_A_THREAT = 4


@dataclass(frozen=True)
class Duels:
    states: Tables
    cards: Cards  # [duels, 2]: the policy's favourite and a rival
    margins: Floats  # how much more the favourite paid the seat

    def part(self, rows: slice) -> "Duels":
        return Duels(self.states[rows], self.cards[rows], self.margins[rows])


@kernel
def _write_stakes(states: Tables, stakes: NDArray[np.float64]) -> None:
    """It reads only what the seat knows. A choice by the hidden cards would bias what the seat learns."""
    for row in range(len(states)):
        state = states[row]
        taker, points = sole_taker(state), penalty_points(state[GONE] & ~state[TRICK] & POINT_CARDS)
        if state[PLAY_COUNT] < _FIRST_TRICK * state[PLAYERS]:
            stakes[row] = 0.0
        elif taker == state[TURN]:
            stakes[row] = _OWN_SHOT
        elif taker != NOBODY and points >= _POINTS_OF_A_THREAT:
            stakes[row] = _OTHERS_SHOT
        else:
            stakes[row] = _OTHERWISE if points else _NO_POINTS_YET


def draw_decisions(states: Tables, count: int, rng: np.random.Generator) -> Rows:
    """Up to `count` different rows, favouring those with a moon shot in reach."""
    stakes = np.empty(len(states))
    _write_stakes(states, stakes)
    rows = np.flatnonzero(stakes)
    return rows[np.argsort(rng.exponential(size=len(rows)) / stakes[rows])[:count]]


@kernel
def _keep_real_choices(states: Tables) -> None:
    for row in range(len(states)):
        states[row, LEGAL] = real_choices(states[row])


def pick_pairs(states: Tables, logits: NDArray[np.float32], stream: Streams) -> Cards:
    """[states, 2]: the best card, and a rival that does not play like it."""
    choices, cards = states.copy(), np.empty((2, len(states)), np.int64)
    _keep_real_choices(choices)
    pick_cards(choices, logits, 0.0, stream, cards[0])
    choices[:, LEGAL] ^= 1 << cards[0]
    pick_cards(choices, logits, TEMPERATURE, stream, cards[1])
    return np.ascontiguousarray(cards.T)


def play_duels(
    policy: Policy,
    decisions: Decisions,
    rows: Rows,
    seating: Seating,
    opponents: Sequence[Player],
    rules: Rules,
    stream: Streams,
    rewards: Callable[[Tables], Floats],
) -> Duels:
    """Play both cards of each of `rows` out, with the table's own opponents and the policy's best cards."""
    states = decisions.states[rows]
    if not len(rows):
        return Duels(states, np.empty((0, 2), np.int64), np.empty(0, np.float32))
    cards = pick_pairs(states, logits_of(policy, states).cpu().numpy(), stream)
    branches, seating = np.repeat(states, 2, 0), np.repeat(seating[decisions.table[rows]], 2, 0)
    play_cards(branches, np.arange(len(branches)), cards.ravel())
    play_out(policy, branches, seating, opponents, rules, stream)
    paid = rewards(branches).reshape(len(rows), 2, -1)[np.arange(len(rows)), :, states[:, TURN]]
    return Duels(states, cards, paid[:, 0] - paid[:, 1])


def duel_loss(logits: Tensor, cards: Tensor, margins: Tensor) -> Tensor:
    """The logistic loss of naming each winner, weighted by its margin, and summed.

    At its minimum the card with the higher mean reward has the higher logit, however rarely it wins.
    """
    favourite, rival = logits.gather(1, cards).unbind(1)
    return TEMPERATURE * margins.abs() @ functional.softplus(margins.sign() * (rival - favourite) / TEMPERATURE)
