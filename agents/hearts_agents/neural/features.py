"""What a network is told about a batch of decisions, packed into bits. This needs no torch."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearts_agents.importing import blaming, import_named, is_plugin
from hearts_agents.neural.spec import NetworkSpec
from hearts_env.cards import CARDS, HIGH_SPADES, QUEEN, RANKS
from hearts_env.encoding import Encoding
from hearts_env.errors import HeartsError, brief
from hearts_env.kernels import (
    LEGAL,
    Seats,
    States,
    below,
    count,
    has,
    inlined,
    kernel,
    lowest,
    shift_right,
    suit_of,
    unseen,
    wrapping_multiply,
)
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
from hearts_env.rows import Rows
from hearts_env.rules import Rules
from hearts_env.view_batch import Integers, ViewBatch

SPARSE_OBSERVATIONS = ("cards", "clues")  # they have features for each card, kept only for legal cards
_GATHER_BITS = 0x0102040810204080  # a product with it has the lowest bits of all eight bytes in its top byte


@dataclass(slots=True)
class Features:
    context: NDArray[Any]  # [n, words] of bits, with the scores last; or [n, size] of int16 tokens or a user's float32
    legal: Integers  # [n] sets
    first_card: Integers  # [n + 1]: where each decision's cards start in `cards`
    cards: Integers  # one word of features for each legal card, decision by decision
    plays: Integers | None = None  # for a network that reads them

    def __len__(self) -> int:
        return len(self.legal)

    def __getitem__(self, rows: Rows) -> "Features":
        first_card = _starts(self.legal[rows])
        listed = np.arange(first_card[-1]) + np.repeat(self.first_card[rows] - first_card[:-1], np.diff(first_card))
        plays = None if self.plays is None else self.plays[rows]
        return Features(self.context.take(rows, 0), self.legal[rows], first_card, self.cards[listed], plays)

    @classmethod
    def joined(cls, parts: Sequence["Features"]) -> "Features":
        context, legal, cards = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("context", "legal", "cards")
        )
        plays = [part.plays for part in parts if part.plays is not None]
        return cls(context, legal, _starts(legal), cards, np.concatenate(plays) if plays else None)

    def listed_cards(self) -> tuple[Integers, Integers]:
        """For each word of `cards`: its decision, and its card."""
        decision, card = np.empty((2, len(self.cards)), np.int64)
        _list_cards(self.legal, decision, card)
        return decision, card


class FeatureWriter:
    """If `flat`, the context is the whole observation, and a card's features are its own one-hot."""

    def __init__(self, spec: NetworkSpec, rules: Rules, flat: bool = False, plays: bool = False) -> None:
        self.spec, self.reads_plays, self.encoding = spec, plays, None
        if flat or spec.name == "mlp" or spec.observation not in SPARSE_OBSERVATIONS:
            encoder = import_named(spec.observation) if is_plugin(spec.observation) else spec.observation
            with blaming("observation", spec.observation):
                self.encoding = Encoding(encoder, rules, "float32" if callable(encoder) else "int8")
        # A network that was trained on single hands has never met a score other than 0.
        self.hides_scores = self.encoding is not None and not spec.sees_scores
        # The numbers of context, score and card features.
        self.sizes = (self.encoding.size, 0, CARDS) if self.encoding else input_sizes(spec.players, spec.observation)
        self._words = words_for(sum(self.sizes[:2]))

    def __call__(self, views: ViewBatch) -> Features:
        if not isinstance(views, ViewBatch) or views.rules.players != self.spec.players:
            raise HeartsError(f"This network reads a ViewBatch of {self.spec.players} players, not {brief(views)}.")
        legal, first_card = np.empty(len(views), np.int64), np.empty(len(views) + 1, np.int64)
        cards = np.empty(_count_legal(views._states, legal, first_card), np.int64)
        plays = _relative_plays(views) if self.reads_plays else None
        if self.encoding is not None:
            _list_cards(legal, np.empty_like(cards), cards)
            return Features(self._encoded(views, self.encoding), legal, first_card, 1 << cards, plays)
        context = np.empty((len(legal), self._words), np.int64)
        bits = np.zeros(64 * self._words, np.int8)
        _write(views._states, views._seats, self.spec.observation == "clues", bits, context, cards)
        return Features(context, legal, first_card, cards, plays)

    def _encoded(self, views: ViewBatch, encoding: Encoding) -> NDArray[Any]:
        seen = views.with_scores([0] * self.spec.players) if self.hides_scores and views.scores.any() else views
        with blaming("observation", self.spec.observation):
            observations = encoding(seen)
            if is_plugin(self.spec.observation):
                if not np.isfinite(observations).all():
                    raise HeartsError("It returned a NaN or an infinity.")
                return observations
        if encoding.vocabulary:
            return observations.astype(np.int16)
        bits = np.zeros((len(views), 64 * self._words), np.int8)
        bits[:, : encoding.size] = observations
        return np.packbits(bits, 1, bitorder="little").view(np.int64)


def words_for(bits: int) -> int:
    return -(-bits // 64)


@kernel
def pack(bits: NDArray[np.int8], words: Integers) -> None:
    """Bytes that are 0 or 1, as bits."""
    eights = bits.view(np.int64)
    for word in range(len(words)):
        packed = 0
        for byte in range(8):
            packed |= shift_right(wrapping_multiply(eights[8 * word + byte], _GATHER_BITS), 56) << 8 * byte
        words[word] = packed


@functools.cache
def input_sizes(players: int, observation: str = "cards") -> tuple[int, int, int]:
    """The numbers of context, score and card features. Those that "clues" adds come last in each."""
    context, scores = context_shapes(players), score_shapes(players)
    if observation == "clues":
        context, scores = context | history_clue_shapes(players), scores | stake_shapes(players)
    return size_of(context), size_of(scores), CARD_FEATURES


def _relative_plays(views: ViewBatch) -> Integers:
    """`views.plays`, with the seats counted clockwise from the observer."""
    plays = views.plays
    plays[:, :, 0] = np.where(plays[:, :, 1] < 0, -1, (plays[:, :, 0] - views.seat[:, None]) % views.rules.players)
    return plays


def _starts(legal: Integers) -> Integers:
    starts = np.empty(len(legal) + 1, np.int64)
    _write_starts(legal, starts)
    return starts


@kernel
def _write_starts(legal: Integers, starts: Integers) -> None:
    starts[0] = 0
    for row in range(len(legal)):
        starts[row + 1] = starts[row] + count(legal[row])


@kernel
def _list_cards(legal: Integers, decision: Integers, card: Integers) -> None:
    listed = 0
    for row in range(len(legal)):
        left = legal[row]
        while left:
            decision[listed], card[listed] = row, lowest(left)
            left, listed = left & left - 1, listed + 1


@kernel
def _count_legal(views: States, legal: Integers, starts: Integers) -> int:
    for row in range(len(views)):
        legal[row] = views[row, LEGAL]
    _write_starts(legal, starts)
    return starts[-1]


@kernel
def _write(views: States, seats: Seats, clues: bool, bits: Out, context: Integers, cards: Integers) -> None:
    listed = 0
    for row in range(len(views)):
        view, seat = views[row], seats[row]
        at = write_context(view, seat, bits, 0)
        if clues:
            write_stakes(view, seat, bits, write_scores(view, seat, bits, write_history_clues(view, seat, bits, at)))
        else:
            write_scores(view, seat, bits, at)
        pack(bits, context[row])
        left = view[LEGAL]
        while left:
            cards[listed] = card_bits(view, seat, lowest(left))
            left, listed = left & left - 1, listed + 1


@inlined
def belief_slot(hidden: int, card: int) -> int:
    """A hidden card's index in the belief head's output: by its rank among the hidden cards, as in the features."""
    return card if has(QUEEN | HIGH_SPADES, card) else RANKS * suit_of(card) + count(hidden & below(card))


@kernel
def _write_slots(views: States, seats: Seats, slots: Integers) -> None:
    for row in range(len(views)):
        hidden = unseen(views[row], seats[row])
        for card in range(CARDS):
            slots[row, card] = belief_slot(hidden, card) if has(hidden, card) else -1


def belief_slots(views: ViewBatch) -> Integers:
    """[n, 52]: the belief slot of each card that the seat cannot see, and -1 for the others."""
    slots = np.empty((len(views), CARDS), np.int64)
    _write_slots(views._states, views._seats, slots)
    return slots
