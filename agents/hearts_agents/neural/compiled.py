"""The built-in networks' forward pass without torch, on the same weights. architectures.py is what they compute.

A sum whose order follows the width of the processor's vectors is in float64. Rounded to float32, it is the same on all.
"""

import functools
from collections.abc import Mapping

import numpy as np

from hearts_agents.neural.features import Features, FeatureWriter
from hearts_agents.neural.layers import (
    SCRATCH,
    STRIP,
    Floats,
    Layers,
    Words,
    bit_layer,
    dense,
    dense_layers,
    outputs_of,
    row_length,
    run_dense,
    run_on_bits,
)
from hearts_agents.neural.simd import HAS_VNNI
from hearts_agents.neural.spec import GATED_SCALE, ILLEGAL_LOGIT, NetworkSpec
from hearts_env.cards import CARDS
from hearts_env.errors import one_of
from hearts_env.kernels import kernel, lowest, suit_of, vectorised
from hearts_env.observations import ENCODINGS
from hearts_env.view_batch import Integers

PRECISIONS = ("float32", "int8", "auto")
Weights = Mapping[str, Floats]  # by their names in torch
_ZERO = np.float32(0)
_LAYER_NORM_EPSILON = 1e-5  # torch's
_MOST_LEGAL = CARDS // 3  # a whole hand of three players
_NOTHING = np.empty((0, 0), np.float32)


def uses_int8(precision: str) -> bool:
    """ "auto" takes int8 on a processor with VNNI instructions. Without them it is slower than float32."""
    return one_of("precision", precision, PRECISIONS) == "int8" or (precision == "auto" and HAS_VNNI)


def has_compiled_form(spec: NetworkSpec) -> bool:
    return spec.name in ("cards", "gated", "mlp") and spec.observation in ENCODINGS


def layer_of(weights: Weights, name: str, int8: bool = False) -> Layers:
    return dense_layers([weights[f"{name}.weight"]], [weights[f"{name}.bias"]], int8)


class CompiledTrunk:
    """`Trunk`. Its words hold the features, and then the scores."""

    def __init__(self, weights: Weights, name: str, gated: bool, int8: bool) -> None:
        first = [weights[key] for key in (f"{name}.first.weight", f"{name}.scores.weight") if key in weights]
        self._first = bit_layer(np.hstack(first), weights[f"{name}.first.bias"], int8)
        self._gated, self.width = gated, len(first[0])
        depth, outputs = sum(key.startswith(f"{name}.blocks.") for key in weights) // 2, self.width * (1 + gated)
        matrices, biases = (
            np.array([weights[f"{name}.blocks.{block}.{part}"] for block in range(depth)], np.float32)
            for part in ("weight", "bias")
        )
        self._blocks = dense_layers(matrices.reshape(depth, outputs, self.width), biases.reshape(depth, outputs), int8)
        self._row_length = row_length(self._first, self._blocks)

    def __call__(self, words: Words, added: Floats = _NOTHING) -> Floats:
        """`added` is what features that are not bits add to the first layer's sums."""
        hidden = np.empty((len(words), outputs_of(self._first)), np.float32)
        scratch = np.empty((SCRATCH + 2, min(len(words), STRIP), self._row_length), np.float32)
        _run_trunk(words, added, self._first, self._blocks, self._gated, self.width, scratch, hidden)
        return hidden


class CompiledNetwork:
    """A copy of a policy's weights. With `int8`, the large products are in int8."""

    def __init__(self, spec: NetworkSpec, writer: FeatureWriter, weights: Weights, int8: bool = False) -> None:
        self.spec, self.writer, self.int8, self._is_mlp = spec, writer, int8, spec.name == "mlp"
        self.weights = weights = {name: array.copy() for name, array in weights.items()}
        self._trunk = CompiledTrunk(weights, "network.trunk", spec.name == "gated", int8)
        if self._is_mlp:
            self._logits = layer_of(weights, "network.logits")
        else:
            self._logit = weights["network.logit.weight"][0]
            self._card_layers = (
                layer_of(weights, "network.briefs", int8),
                bit_layer(weights["network.card.weight"], np.zeros_like(self._logit)),
                layer_of(weights, "network.mix"),
            )
            self._row_length, self._card_length = row_length(*self._card_layers), row_length(*self._card_layers[1:])

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """The layers are packed for this processor, so a pickle holds the plain weights."""
        return CompiledNetwork, (self.spec, self.writer, self.weights, self.int8)

    def __call__(self, features: Features) -> tuple[Floats, Floats]:
        """Logits [n, 52], with ILLEGAL_LOGIT for illegal cards, and the summaries."""
        hidden, width = self._trunk(features.context), self._trunk.width
        logits, strip = np.empty((len(hidden), CARDS), np.float32), min(len(hidden), STRIP)
        if self._is_mlp:
            _keep_legal(dense(self._logits, hidden), features.legal, logits)
        else:
            scratch = np.empty((SCRATCH + 1, strip, self._row_length), np.float32)
            per_card = np.empty((2, strip * _MOST_LEGAL, self._card_length), np.float32)
            listed = features.legal, features.first_card, features.cards[:, None]
            _run_cards(hidden, width, *listed, *self._card_layers, self._logit, scratch, per_card, logits)
        return logits, hidden[:, :width]

    @functools.cached_property
    def _holders(self) -> Layers:
        return layer_of(self.weights, "holders")

    def holder_logits(self, summaries: Floats) -> Floats:
        return dense(self._holders, np.ascontiguousarray(summaries))[:, : len(self.weights["holders.bias"])]


@kernel
def _run_trunk(
    words: Words, added: Floats, first: Layers, blocks: Layers, gated: bool, width: int, scratch: Floats, out: Floats
) -> None:
    for start in range(0, len(words), STRIP):
        hidden = out[start : start + STRIP]
        normal, projections = scratch[SCRATCH, : len(hidden)], scratch[SCRATCH + 1]
        run_on_bits(words[start : start + STRIP], *first, scratch, hidden)
        _activate(added[start : start + STRIP], width, hidden)
        for block in range(len(blocks[0])):
            if gated:
                _layer_norm(hidden, width, normal)
                run_dense(normal, width, *blocks, block, scratch, projections)
                _add_gated(projections, width, hidden)
            else:
                run_dense(hidden, width, *blocks, block, scratch, projections)
                _add_relu(projections, width, hidden)


@kernel
def _run_cards(
    hidden: Floats,
    width: int,
    legal: Integers,
    first_card: Integers,
    words: Words,
    suits: Layers,
    card: Layers,
    mix: Layers,
    logit: Floats,
    scratch: Floats,
    per_card: Floats,
    logits: Floats,
) -> None:
    for start in range(0, len(hidden), STRIP):
        end = min(start + STRIP, len(hidden))
        cards = per_card[0, : first_card[end] - first_card[start]]
        run_dense(hidden[start:end], width, *suits, 0, scratch, scratch[SCRATCH])
        run_on_bits(words[first_card[start] : first_card[end]], *card, scratch, cards)
        _add_suits(scratch[SCRATCH], legal[start:end], len(logit), cards)
        run_dense(cards, len(logit), *mix, 0, scratch, per_card[1])
        _score_cards(per_card[1], logit, legal[start:end], logits[start:end])


@vectorised
def _activate(added: Floats, width: int, hidden: Floats) -> None:
    for row in range(len(added)):
        for column in range(width):
            hidden[row, column] += added[row, column]
    for row in range(len(hidden)):
        for column in range(width):
            hidden[row, column] = max(hidden[row, column], _ZERO)


@vectorised
def _layer_norm(hidden: Floats, width: int, out: Floats) -> None:
    for row in range(len(hidden)):
        total = squares = 0.0
        for column in range(width):
            value = np.float64(hidden[row, column])
            total, squares = total + value, squares + value * value
        variance = max(0.0, squares / width - (total / width) ** 2)
        mean, factor = np.float32(total / width), np.float32(1 / np.sqrt(variance + _LAYER_NORM_EPSILON))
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
def _add_suits(suits: Floats, legal: Integers, width: int, cards: Floats) -> None:
    listed = 0
    for row in range(len(legal)):
        left = legal[row]
        while left:
            suit, own = suits[row, width * suit_of(lowest(left)) :], cards[listed]
            for column in range(width):
                own[column] = max(own[column] + suit[column], _ZERO)
            left, listed = left & left - 1, listed + 1


@vectorised
def _score_cards(mixed: Floats, weights: Floats, legal: Integers, logits: Floats) -> None:
    listed = 0
    for row in range(len(legal)):
        left, logits[row] = legal[row], ILLEGAL_LOGIT
        while left:
            total, own = 0.0, mixed[listed]
            for column in range(len(weights)):
                total += np.float64(max(own[column], _ZERO) * weights[column])
            logits[row, lowest(left)] = total
            left, listed = left & left - 1, listed + 1


@vectorised
def _keep_legal(scored: Floats, legal: Integers, logits: Floats) -> None:
    for row in range(len(legal)):
        left, logits[row] = legal[row], ILLEGAL_LOGIT
        while left:
            logits[row, lowest(left)] = scored[row, lowest(left)]
            left &= left - 1
