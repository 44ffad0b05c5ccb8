"""What a network takes. "cards" and "clues" come in a sparse form, in which only the legal cards get a row."""

import functools
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hearts_env.cards import CARDS, HIGH_SPADES, QUEEN, RANKS
from hearts_env.engine.intrinsics import count, lowest, put
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import unseen
from hearts_env.engine.sets import below, has, suit_of
from hearts_env.engine.state import LEGAL, Seats, States
from hearts_env.observations.clues import history_clue_shapes, stake_shapes, write_history_clues, write_stakes
from hearts_env.observations.features import (
    CARD_FEATURES,
    card_bits,
    context_shapes,
    score_shapes,
    write_context,
    write_scores,
)
from hearts_env.observations.layout import Out, size_of
from hearts_env.view_batch import ViewBatch

SPARSE_OBSERVATIONS = ("cards", "clues")
_ONE_HOT = np.eye(CARDS, dtype=np.float32)


class Inputs(NamedTuple):
    """A batch of decisions, and all their legal cards in one list."""

    context: Tensor  # [decisions, context features]
    scores: Tensor  # [decisions, score features]
    cards: Tensor  # [legal cards, card features]
    decision: Tensor  # [legal cards]: the decision that each belongs to
    card: Tensor  # [legal cards]: its number, 0..51

    @property
    def table(self) -> Tensor:
        """The released name of `context`."""
        return self.context


@functools.cache
def input_sizes(players: int, observation: str = "cards") -> tuple[int, int, int]:
    """The number of context, score and card features. Clues come after the others of their kind."""
    context, scores = context_shapes(players), score_shapes(players)
    if observation == "clues":
        context, scores = context | history_clue_shapes(players), scores | stake_shapes(players)
    return size_of(context), size_of(scores), CARD_FEATURES


@inlined
def belief_slot(hidden: int, card: int) -> int:
    """Where the belief head speaks of a hidden card: by its rank among the hidden cards, as the inputs do."""
    return card if has(QUEEN | HIGH_SPADES, card) else RANKS * suit_of(card) + count(hidden & below(card))


@kernel
def _count_legal(views: States) -> int:
    total = 0
    for row in range(len(views)):
        total += count(views[row, LEGAL])
    return total


@kernel
def _write(
    views: States,
    seats: Seats,
    context: Out,
    scores: Out,
    cards: Out,
    decision: NDArray[np.int64],
    card: NDArray[np.int64],
) -> None:
    listed = 0
    for row in range(len(views)):
        view, seat = views[row], seats[row]
        write_context(view, seat, context[row], 0)
        write_scores(view, seat, scores[row], 0)
        left = view[LEGAL]
        while left:
            decision[listed], card[listed] = row, lowest(left)
            put(cards[listed], 0, card_bits(view, seat, lowest(left)), CARD_FEATURES)
            left &= left - 1
            listed += 1


@kernel
def _add_clues(views: States, seats: Seats, context: Out, context_start: int, scores: Out, scores_start: int) -> None:
    for row in range(len(views)):
        write_history_clues(views[row], seats[row], context[row], context_start)
        write_stakes(views[row], seats[row], scores[row], scores_start)


@kernel
def _write_slots(views: States, seats: Seats, slots: NDArray[np.int64]) -> None:
    for row in range(len(views)):
        hidden = unseen(views[row], seats[row])
        for card in range(CARDS):
            slots[row, card] = belief_slot(hidden, card) if has(hidden, card) else -1


def belief_slots(views: ViewBatch) -> NDArray[np.int64]:
    """[n, 52]: the belief slot of each card that the seat cannot see, and -1 for the others."""
    slots = np.empty((len(views), CARDS), np.int64)
    _write_slots(views._states, views._seats, slots)
    return slots


def inputs_of(batch: ViewBatch, device: torch.device | str = "cpu", observation: str = "cards") -> Inputs:
    """The sparse form."""
    views, players = batch._states, batch.rules.players
    context_size, score_size, card_size = input_sizes(players, observation)
    legal = _count_legal(views)
    arrays = (
        np.empty((len(views), context_size), np.float32),
        np.empty((len(views), score_size), np.float32),
        np.empty((legal, card_size), np.float32),
        np.empty(legal, np.int64),
        np.empty(legal, np.int64),
    )
    _write(views, batch._seats, *arrays)
    if observation == "clues":
        context_start, scores_start, _ = input_sizes(players)
        _add_clues(views, batch._seats, arrays[0], context_start, arrays[1], scores_start)
    return Inputs(*(torch.from_numpy(array).to(device) for array in arrays))


def flat_inputs(observations: Out, legal: NDArray[np.bool_], device: torch.device | str = "cpu") -> Inputs:
    """Any observation as the context, with each legal card's features its own one-hot."""
    decision, card = np.divmod(np.flatnonzero(legal), CARDS)
    arrays = observations, np.empty((len(legal), 0), np.float32), _ONE_HOT[card], decision, card
    return Inputs(*(torch.from_numpy(array).to(device) for array in arrays))


def plays_of(views: ViewBatch, device: torch.device | str = "cpu") -> Tensor:
    """`views.plays`, with the seats counted clockwise from the observer."""
    plays = views.plays
    plays[:, :, 0] = np.where(plays[:, :, 1] < 0, -1, (plays[:, :, 0] - views.seat[:, None]) % views.rules.players)
    return torch.from_numpy(plays).to(device)
