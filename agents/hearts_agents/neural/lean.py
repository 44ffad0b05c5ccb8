"""The built-in networks' forward pass without torch, on the same weights. architectures.py is what they compute."""

import itertools
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from hearts_agents.neural.features import Features, FeatureWriter
from hearts_agents.neural.layers import BitLayer, Floats, Int8Linear, Linear, Words
from hearts_agents.neural.simd import HAS_VNNI
from hearts_agents.neural.spec import GATED_SCALE, ILLEGAL_LOGIT, NetworkSpec
from hearts_env.cards import CARDS
from hearts_env.engine.intrinsics import lowest
from hearts_env.engine.jit import vectorised
from hearts_env.engine.sets import suit_of
from hearts_env.errors import one_of
from hearts_env.observations import ENCODINGS

PRECISIONS = ("float32", "int8", "auto")
Weights = Mapping[str, Floats]  # by their names in torch
_ZERO = np.float32(0)
_LAYER_NORM_EPSILON = np.float32(1e-5)  # torch's
_CACHED_VALUES = 24_576  # in a piece of a batch: rows times the trunk's width


def uses_int8(precision: str) -> bool:
    """ "auto" takes int8 on a processor with VNNI instructions. Without them it is slower than float32."""
    return one_of("precision", precision, PRECISIONS) == "int8" or (precision == "auto" and HAS_VNNI)


def has_lean_form(spec: NetworkSpec) -> bool:
    return spec.name in ("cards", "gated", "mlp") and spec.observation in ENCODINGS


def _linear(weights: Weights, name: str, int8: bool = False) -> Linear | Int8Linear:
    return (Int8Linear if int8 else Linear)(weights[f"{name}.weight"], weights[f"{name}.bias"])


class LeanTrunk:
    """`Trunk`. Its words hold the features, and then the scores."""

    def __init__(self, weights: Weights, name: str, gated: bool, int8: bool) -> None:
        first = [weights[key] for key in (f"{name}.first.weight", f"{name}.scores.weight") if key in weights]
        self._first, self._gated, self.width = (
            BitLayer(np.hstack(first), weights[f"{name}.first.bias"]),
            gated,
            len(first[0]),
        )
        blocks = itertools.takewhile(
            lambda block: f"{block}.weight" in weights, map(f"{name}.blocks.{{}}".format, itertools.count())
        )
        self._blocks = [_linear(weights, block, int8) for block in blocks]

    def pieces(self, rows: int) -> list[slice]:
        """Parts of a batch whose activations stay in the processor's cache."""
        size = max(48, _CACHED_VALUES // self.width // 24 * 24)
        return [slice(start, min(rows, start + size)) for start in range(0, rows, size)]

    def __call__(self, words: Words) -> Floats:
        hidden = self._first(words)
        np.maximum(hidden, _ZERO, out=hidden)
        for block in self._blocks:
            if self._gated:
                _layer_norm(hidden, self.width, normal := np.empty_like(hidden))
                _add_gated(block(normal), self.width, hidden)
            else:
                _add_relu(block(hidden), self.width, hidden)
        return hidden


class LeanNetwork:
    """A policy's weights as they are now. With `int8`, the large products are in int8."""

    def __init__(self, spec: NetworkSpec, writer: FeatureWriter, weights: Weights, int8: bool = False) -> None:
        self.writer, self._is_mlp = writer, spec.name == "mlp"
        self._trunk = LeanTrunk(weights, "network.trunk", spec.name == "gated", int8)
        if self._is_mlp:
            self._logits = _linear(weights, "network.logits")
        else:
            self._briefs, self._mix = _linear(weights, "network.briefs", int8), _linear(weights, "network.mix")
            self._card, self._logit = (
                BitLayer(weights["network.card.weight"]),
                np.array(weights["network.logit.weight"][0]),
            )
        self._heads = {
            name: (weights[f"{name}.weight"].copy(), weights[f"{name}.bias"].copy())
            for name in ("own_points", "holders")
        }

    def __call__(self, features: Features) -> tuple[Floats, Floats]:
        """Logits [n, 52], with ILLEGAL_LOGIT for illegal cards, and the summaries."""
        logits = np.full((len(features), CARDS), ILLEGAL_LOGIT, np.float32)
        summaries = np.empty((len(features), self._trunk.width), np.float32)
        for rows in self._trunk.pieces(len(features)):
            hidden, legal = self._trunk(features.context[rows]), features.legal[rows]
            summaries[rows] = hidden[:, : self._trunk.width]
            if self._is_mlp:
                _keep_legal(self._logits(hidden), legal, logits[rows])
                continue
            cards = self._card(features.cards[features.first_card[rows.start] : features.first_card[rows.stop], None])
            _add_briefs(self._briefs(hidden), legal, len(self._logit), cards)
            _score_cards(self._mix(cards), self._logit, legal, logits[rows])
        return logits, summaries

    def head(self, name: str, summaries: Floats) -> Floats:
        weight, bias = self._heads[name]
        return np.einsum("nw,ow->no", summaries, weight) + bias  # no BLAS, whose threads would spin


@vectorised
def _layer_norm(hidden: Floats, width: int, out: Floats) -> None:
    for row in range(len(hidden)):
        total = squares = _ZERO
        for column in range(width):
            total += hidden[row, column]
        mean = total / np.float32(width)
        for column in range(width):
            squares += (hidden[row, column] - mean) * (hidden[row, column] - mean)
        factor = np.float32(1) / np.sqrt(squares / np.float32(width) + _LAYER_NORM_EPSILON)
        for column in range(width):
            out[row, column] = (hidden[row, column] - mean) * factor


@vectorised
def _add_gated(projections: Floats, width: int, hidden: Floats) -> None:
    for row in range(len(hidden)):
        values = projections[row, width:]
        for column in range(width):
            hidden[row, column] += np.float32(GATED_SCALE) * max(projections[row, column], _ZERO) * values[column]


@vectorised
def _add_relu(projections: Floats, width: int, hidden: Floats) -> None:
    for row in range(len(hidden)):
        for column in range(width):
            hidden[row, column] += max(projections[row, column], _ZERO)


@vectorised
def _add_briefs(briefs: Floats, legal: NDArray[np.int64], width: int, cards: Floats) -> None:
    listed = 0
    for row in range(len(legal)):
        left = legal[row]
        while left:
            brief, own = briefs[row, width * suit_of(lowest(left)) :], cards[listed]
            for column in range(width):
                own[column] = max(own[column] + brief[column], _ZERO)
            left, listed = left & left - 1, listed + 1


@vectorised
def _score_cards(mixed: Floats, weights: Floats, legal: NDArray[np.int64], logits: Floats) -> None:
    listed = 0
    for row in range(len(legal)):
        left = legal[row]
        while left:
            total, own = _ZERO, mixed[listed]
            for column in range(len(weights)):
                total += max(own[column], _ZERO) * weights[column]
            logits[row, lowest(left)] = total
            left, listed = left & left - 1, listed + 1


@vectorised
def _keep_legal(scored: Floats, legal: NDArray[np.int64], logits: Floats) -> None:
    for row in range(len(legal)):
        left = legal[row]
        while left:
            logits[row, lowest(left)] = scored[row, lowest(left)]
            left &= left - 1
