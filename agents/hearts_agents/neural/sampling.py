"""Choosing cards from logits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import NO_CARD, Cards
from hearts_env.engine.jit import kernel
from hearts_env.engine.rng import random_fraction
from hearts_env.errors import HeartsError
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
def _write_log_probabilities(
    logits: NDArray[np.float32], allowed: NDArray[np.bool_], cards: Cards, out: NDArray[np.float32]
) -> None:
    for row in range(len(cards)):
        total = 0.0
        for card in range(allowed.shape[1]):
            if allowed[row, card]:
                total += np.exp(float(logits[row, card]) - logits[row, cards[row]])
        out[row] = -np.log(total)


def log_probabilities_of(cards: Cards, logits: NDArray[np.float32], allowed: NDArray[np.bool_]) -> NDArray[np.float32]:
    """For what `pick_cards` has drawn from these logits at temperature 1."""
    out = np.empty(len(cards), np.float32)
    _write_log_probabilities(logits, allowed, cards, out)
    return out


def pick_cards(logits: NDArray[np.float32], allowed: NDArray[np.bool_], temperature: float, stream: Streams) -> Cards:
    """Sample an allowed card from each row's softmax, by the Gumbel trick; at temperature 0, take the best."""
    if logits.shape != allowed.shape:
        raise HeartsError(f"A network gave logits of the shape {logits.shape}, not {allowed.shape}.")
    cards = np.empty(len(allowed), np.int64)
    _pick(logits, allowed, temperature, stream, cards)
    return cards
