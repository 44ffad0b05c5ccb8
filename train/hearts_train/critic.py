"""The critics, which exist only in training: one sees all hands, the other judges a game's standings."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hearts_agents.agent import Rows
from hearts_agents.neural.inputs import belief_slot, input_sizes
from hearts_agents.neural.network import POINTS_PER_UNIT, Trunk
from hearts_env.cards import ALL_HEARTS, CARDS, JACK, LOW_SPADES, QUEEN, QUEEN_OF_SPADES
from hearts_env.engine.intrinsics import count, lowest, put
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import seat_after, unseen
from hearts_env.engine.sets import above, below, suit_cards, suit_of
from hearts_env.engine.table import (
    DECK,
    GONE,
    HAND,
    LED,
    PASSED,
    PASSING,
    PHASE,
    PLAYERS,
    TOP,
    TRICK,
    TURN,
    Table,
    Tables,
)
from hearts_env.observations.features import (
    PROGRESS_FEATURES,
    TAKINGS_FEATURES,
    from_bottom,
    from_top,
    progress_bits,
    takings_bits,
    write_scores,
)
from hearts_env.observations.layout import Out, thermometer
from hearts_train.foresight import (
    OUTCOME_FEATURES,
    PROSPECT_FEATURES,
    expert_outcomes,
    hand_after_passing,
    write_prospects,
)

NOT_HIDDEN = -100  # the target that torch's cross-entropy ignores
_SUIT_FEATURES, _SEAT_FEATURES, _TRICK_FEATURES = 17, 12, 9


@kernel
def _write_seat(table: Table, seat: int, is_learner: bool, out: Out, at: int) -> int:
    hand = hand_after_passing(table, seat)
    for suit in range(4):
        held, live = hand & suit_cards(suit), table[DECK] & ~table[GONE] & suit_cards(suit)
        ranks = from_bottom(held, live) & 255 | (from_top(held, live) & 15) << 8
        at = put(out, at, ranks | thermometer(count(held)) << 12, _SUIT_FEATURES)
    bits = hand >> QUEEN_OF_SPADES | (hand & JACK != 0) << 3 | is_learner << 4
    if table[LED]:
        bits |= (hand & below(table[TOP]) != 0) << 5 | (hand & above(table[TOP]) != 0) << 6
        bits |= (hand & table[LED] == 0) << 7
    at = put(out, at, bits | thermometer(count(hand & LOW_SPADES)) << 8, _SEAT_FEATURES)
    return put(out, at, takings_bits(table, seat), TAKINGS_FEATURES)


@kernel
def _write_states(tables: Tables, learners: NDArray[np.bool_], out: Out, scores: Out) -> None:
    for row in range(len(tables)):
        table, at = tables[row], 0
        for place in range(table[PLAYERS]):
            seat = seat_after(table, table[TURN], place)
            at = _write_seat(table, seat, learners[row, seat], out[row], at)
        trick = (table[LED] != 0) << suit_of(table[TOP]) | (table[TRICK] & QUEEN != 0) << 4
        trick |= (table[TRICK] & JACK != 0) << 5 | thermometer(count(table[TRICK] & ALL_HEARTS)) << 6
        at = put(out[row], at, trick, _TRICK_FEATURES)
        put(out[row], at, progress_bits(table, table[TURN]), PROGRESS_FEATURES)
        write_scores(table, table[TURN], scores[row], 0)


@kernel
def _add_foresight(tables: Tables, outcomes: NDArray[np.float32], out: Out, start: int) -> None:
    for row in range(len(tables)):
        table, at = tables[row], start
        for place in range(table[PLAYERS]):
            at = write_prospects(table, seat_after(table, table[TURN], place), out[row], at)
            for index in range(OUTCOME_FEATURES):
                out[row, at + index] = outcomes[row, place, index]
            at += OUTCOME_FEATURES


@kernel
def _write_holders(tables: Tables, holders: NDArray[np.int64]) -> None:
    for row in range(len(tables)):
        table = tables[row]
        hidden = unseen(table, table[TURN])
        for place in range(1, table[PLAYERS]):
            seat = seat_after(table, table[TURN], place)
            cards = table[HAND + seat] | (table[PASSED + seat] if table[PHASE] == PASSING else 0)
            while cards:
                holders[row, belief_slot(hidden, lowest(cards))] = place - 1
                cards &= cards - 1


def hidden_holders(tables: Tables) -> NDArray[np.int64]:
    """[tables, belief slot]: which opponent holds each card that the seat on turn cannot see."""
    holders = np.full((len(tables), CARDS), NOT_HIDDEN, np.int64)
    _write_holders(tables, holders)
    return holders


@kernel
def _finish_other_passes(states: Tables, finished: Tables, table: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        state = states[row]
        if state[PHASE] == PASSING:
            for seat in range(state[TURN] + 1, state[PLAYERS]):
                state[PASSED + seat] = finished[table[row], PASSED + seat]
                state[HAND + seat] &= ~state[PASSED + seat]


def as_last_to_pass(states: Tables, finished: Tables, table: NDArray[np.int64]) -> Tables:
    """`states` as if each passer chose after all others, whose passes ended up as in `finished[table]`.

    No pass depends on another, so a critic may know the others', and their luck leaves the passer's advantage.
    """
    states = states.copy()
    _finish_other_passes(states, finished, table)
    return states


class Positions(NamedTuple):
    """All that the critic is told about some decisions."""

    states: Tables
    learners: NDArray[np.bool_]  # [decisions, seats]
    outcomes: NDArray[np.float32]  # of the expert's play-outs

    def part(self, rows: Rows | slice) -> "Positions":
        return Positions(self.states[rows], self.learners[rows], self.outcomes[rows])


class Critic(nn.Module):
    """Predicts every seat's return in this hand from all the cards, and with `foresight` from what they imply."""

    def __init__(self, players: int, sees_scores: bool, width: int, depth: int, foresight: bool) -> None:
        super().__init__()
        self.foresight = foresight
        per_seat = 4 * _SUIT_FEATURES + _SEAT_FEATURES + TAKINGS_FEATURES
        self._plain_size = players * per_seat + _TRICK_FEATURES + PROGRESS_FEATURES
        size = self._plain_size + foresight * players * (PROSPECT_FEATURES + OUTCOME_FEATURES)
        self._sizes = size, input_sizes(players)[1]
        self.trunk = Trunk(size, self._sizes[1] * sees_scores, width, depth, gated=foresight)
        self.values = nn.Linear(width, players)

    def positions(self, states: Tables, table: Rows, finished: Tables, learners: NDArray[np.bool_]) -> Positions:
        """For `states` in order of time at `table`, given how each table `finished` and where the learner sat."""
        states = as_last_to_pass(states, finished, table)
        outcomes = expert_outcomes(states, table) if self.foresight else np.empty((len(states), 0, 0), np.float32)
        return Positions(states, learners[table], outcomes)

    def forward(self, positions: Positions) -> Tensor:
        """[decisions, seats], in points."""
        device, players, tables = self.values.weight.device, self.values.out_features, positions.states
        features = [np.empty((len(tables), size), np.float32) for size in self._sizes]
        _write_states(tables, positions.learners, *features)
        if self.foresight:
            _add_foresight(tables, positions.outcomes, features[0], self._plain_size)
        from_turn = self.values(self.trunk(*(torch.from_numpy(array).to(device) for array in features)))
        places = (np.arange(players) - tables[:, TURN, None]) % players
        return from_turn.gather(1, torch.from_numpy(places).to(device)) * POINTS_PER_UNIT


class Standings(nn.Module):
    """Each seat's chance of winning the game, from the scores between two hands.

    With it a hand pays its change in that chance. Those changes add up to the "win" reward, less a constant,
    without the luck of all later deals.
    """

    def __init__(self, target: float, width: int = 32) -> None:
        super().__init__()
        self.target = target
        last = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(last.weight)
        self.correction = nn.Sequential(nn.Linear(5, width), nn.Tanh(), last)

    def forward(self, scores: Tensor) -> Tensor:
        """Logits [tables, seats]."""
        room = (self.target - scores).clamp(min=0)
        hands_left = 1 + room.amin(1, keepdim=True) / 8
        # A first guess, so that training starts from sense: totals wander by about 8 points a hand.
        behind = (scores - scores.amin(1, keepdim=True)) / (5 * hands_left.sqrt())
        ahead_of_mean = (scores.mean(1, keepdim=True) - scores) / (5 * hands_left.sqrt())
        features = [behind, ahead_of_mean, (room / 26).tanh(), 1 / hands_left.expand_as(room), behind.tanh()]
        return self.correction(torch.stack(features, 2)).squeeze(2) - behind
