"""The "cards" and "clues" observations in the sparse form that networks take: only legal cards get a row."""

import functools
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hearts_env.cards import HIGH_SPADES, QUEEN, RANKS
from hearts_env.engine.intrinsics import count, lowest, put
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.sets import below, has, suit_of
from hearts_env.engine.table import LEGAL, PLAYERS, TURN, Tables
from hearts_env.observations.clues import history_clue_shapes, stake_shapes, write_history_clues, write_stakes
from hearts_env.observations.features import (
    CARD_FEATURES,
    card_bits,
    score_shapes,
    table_shapes,
    write_scores,
    write_table,
)
from hearts_env.observations.layout import Out, size_of

NETWORK_OBSERVATIONS = ("cards", "clues")


class Inputs(NamedTuple):
    """A batch of decisions, and all their legal cards in one list."""

    table: Tensor  # [decisions, table features]
    scores: Tensor  # [decisions, score features]
    cards: Tensor  # [legal cards, card features]
    decision: Tensor  # [legal cards]: the decision that each belongs to
    card: Tensor  # [legal cards]: its number, 0..51


@functools.cache
def input_sizes(players: int, observation: str = "cards") -> tuple[int, int, int]:
    """The number of table, score and card features. Clues come after the others of their kind."""
    table, scores = table_shapes(players), score_shapes(players)
    if observation == "clues":
        table, scores = table | history_clue_shapes(players), scores | stake_shapes(players)
    return size_of(table), size_of(scores), CARD_FEATURES


@inlined
def belief_slot(hidden: int, card: int) -> int:
    """Where the belief head speaks of a hidden card: by its rank among the hidden cards, as the inputs do."""
    return card if has(QUEEN | HIGH_SPADES, card) else RANKS * suit_of(card) + count(hidden & below(card))


@kernel
def _count_legal(views: Tables) -> int:
    total = 0
    for row in range(len(views)):
        total += count(views[row, LEGAL])
    return total


@kernel
def _write(
    views: Tables, table: Out, scores: Out, cards: Out, decision: NDArray[np.int64], card: NDArray[np.int64]
) -> None:
    listed = 0
    for row in range(len(views)):
        view = views[row]
        write_table(view, view[TURN], table[row], 0)
        write_scores(view, view[TURN], scores[row], 0)
        left = view[LEGAL]
        while left:
            decision[listed], card[listed] = row, lowest(left)
            put(cards[listed], 0, card_bits(view, view[TURN], lowest(left)), CARD_FEATURES)
            left &= left - 1
            listed += 1


@kernel
def _add_clues(views: Tables, table: Out, table_start: int, scores: Out, scores_start: int) -> None:
    for row in range(len(views)):
        write_history_clues(views[row], views[row, TURN], table[row], table_start)
        write_stakes(views[row], views[row, TURN], scores[row], scores_start)


def inputs_of(views: Tables, device: torch.device | str = "cpu", observation: str = "cards") -> Inputs:
    """What the seat on turn at each table knows. It reads no hidden card, so full tables do as well."""
    players = int(views[0, PLAYERS])
    table_size, score_size, card_size = input_sizes(players, observation)
    legal = _count_legal(views)
    arrays = (
        np.empty((len(views), table_size), np.float32),
        np.empty((len(views), score_size), np.float32),
        np.empty((legal, card_size), np.float32),
        np.empty(legal, np.int64),
        np.empty(legal, np.int64),
    )
    _write(views, *arrays)
    if observation == "clues":
        table_start, scores_start, _ = input_sizes(players)
        _add_clues(views, arrays[0], table_start, arrays[1], scores_start)
    return Inputs(*(torch.from_numpy(array).to(device) for array in arrays))
