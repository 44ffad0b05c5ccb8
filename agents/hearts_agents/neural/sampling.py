"""Choosing cards from logits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import NO_CARD, Cards
from hearts_env.errors import HeartsError
from hearts_env.kernels import kernel, lowest, random_fraction
from hearts_env.seeds import Streams


@kernel
def _pick(
    logits: NDArray[np.float32], allowed: NDArray[np.bool_], temperature: float, stream: Streams, cards: Cards
) -> None:
    for row in range(len(cards)):
        best, cards[row] = -np.inf, NO_CARD
        for card in range(allowed.shape[1]):
            if allowed[row, card]:
                score = float(logits[row, card])
                if temperature > 0:
                    score -= temperature * np.log(-np.log(random_fraction(stream, 0)))
                if cards[row] == NO_CARD:  # should every logit be NaN, the card is still a legal one
                    cards[row] = card
                if score > best:
                    best, cards[row] = score, card


def softmax(logits: NDArray[Any], axis: int = -1) -> NDArray[Any]:
    odds = np.exp(logits - logits.max(axis, keepdims=True))
    return odds / odds.sum(axis, keepdims=True)


@kernel
def _sample(
    logits: NDArray[np.float32],
    legal: Cards,
    stream: Streams,
    odds: NDArray[np.float32],
    cards: Cards,
    chances: NDArray[np.float32],
) -> None:
    for row in range(len(cards)):
        left, top = legal[row], logits[row, lowest(legal[row])]
        while left:
            top, left = max(top, logits[row, lowest(left)]), left & left - 1
        left, total = legal[row], 0.0
        while left:
            odds[lowest(left)] = np.exp(logits[row, lowest(left)] - top)
            total, left = total + odds[lowest(left)], left & left - 1
        left = legal[row]
        pick = random_fraction(stream, 0) * total - odds[lowest(left)]
        while pick >= 0 and left & left - 1:
            left &= left - 1
            pick -= odds[lowest(left)]
        cards[row], chances[row] = lowest(left), odds[lowest(left)] / total


def sample_cards(logits: NDArray[np.float32], legal: Cards, stream: Streams) -> tuple[Cards, NDArray[np.float32]]:
    """A card from each row's softmax over the set `legal`, which is not empty, and its log-probability."""
    cards, chances = np.empty(len(legal), np.int64), np.empty(len(legal), np.float32)
    _sample(logits, legal, stream, np.empty(logits.shape[1], np.float32), cards, chances)
    return cards, np.log(chances)


def pick_cards(logits: NDArray[np.float32], allowed: NDArray[np.bool_], temperature: float, stream: Streams) -> Cards:
    """Sample an allowed card from each row's softmax, by the Gumbel trick; at temperature 0, take the best."""
    if logits.shape != allowed.shape:
        raise HeartsError(f"A network gave logits of the shape {logits.shape}, not {allowed.shape}.")
    cards = np.empty(len(allowed), np.int64)
    _pick(logits, allowed, temperature, stream, cards)
    return cards


@kernel
def _best_legal(logits: NDArray[np.float32], legal: Cards, cards: Cards) -> None:
    for row in range(len(cards)):
        left, best = legal[row], lowest(legal[row])
        while left:
            if logits[row, lowest(left)] > logits[row, best]:
                best = lowest(left)
            left &= left - 1
        cards[row] = best


def best_cards(logits: NDArray[np.float32], legal: Cards) -> Cards:
    """`pick_cards` at temperature 0, for sets of legal cards that are not empty."""
    cards = np.empty(len(legal), np.int64)
    _best_legal(logits, legal, cards)
    return cards
