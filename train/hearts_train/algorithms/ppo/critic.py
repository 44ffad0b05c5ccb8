"""The value critic, which sees all hands."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hearts_agents.neural.architectures import Trunk
from hearts_agents.neural.compiled import CompiledTrunk, layer_of
from hearts_agents.neural.features import input_sizes, pack, words_for
from hearts_agents.neural.inputs import on_device, unpacked
from hearts_agents.neural.layers import Floats, dense, dense_layers
from hearts_agents.neural.network import arrays_in, chunks
from hearts_agents.neural.spec import POINTS_PER_UNIT
from hearts_env.cards import ALL_HEARTS, JACK, LOW_SPADES, QUEEN, QUEEN_OF_SPADES
from hearts_env.game_batch import GameBatch
from hearts_env.kernels import (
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
    State,
    States,
    above,
    below,
    count,
    kernel,
    put,
    seat_after,
    suit_cards,
    suit_of,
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
from hearts_env.rows import Rows
from hearts_env.view_batch import Integers
from hearts_train.algorithms.ppo.foresight import (
    OUTCOME_FEATURES,
    PROSPECT_FEATURES,
    expert_outcomes,
    hand_after_passing,
    write_prospects,
)
from hearts_train.config.groups import CriticSettings
from hearts_train.parallel.threads import over_rows

_SUIT_FEATURES, _SEAT_FEATURES, _TRICK_FEATURES = 17, 12, 9
Arrays = dict[str, NDArray[Any]]


@kernel
def _write_seat(state: State, seat: int, is_learner: bool, out: Out, at: int) -> int:
    hand = hand_after_passing(state, seat)
    for suit in range(4):
        held, live = hand & suit_cards(suit), state[DECK] & ~state[GONE] & suit_cards(suit)
        ranks = from_bottom(held, live) & 255 | (from_top(held, live) & 15) << 8
        at = put(out, at, ranks | thermometer(count(held)) << 12, _SUIT_FEATURES)
    bits = hand >> QUEEN_OF_SPADES | (hand & JACK != 0) << 3 | is_learner << 4
    if state[LED]:
        bits |= (hand & below(state[TOP]) != 0) << 5 | (hand & above(state[TOP]) != 0) << 6
        bits |= (hand & state[LED] == 0) << 7
    at = put(out, at, bits | thermometer(count(hand & LOW_SPADES)) << 8, _SEAT_FEATURES)
    return put(out, at, takings_bits(state, seat), TAKINGS_FEATURES)


@kernel
def _write_states(states: States, learners: NDArray[np.bool_], foresight: bool, bits: Out, words: Integers) -> None:
    """It leaves zeros in the places of the outcomes, which are not bits."""
    for row in range(len(states)):
        state, at = states[row], 0
        for place in range(state[PLAYERS]):
            seat = seat_after(state, state[TURN], place)
            at = _write_seat(state, seat, learners[row, seat], bits, at)
        trick = (state[LED] != 0) << suit_of(state[TOP]) | (state[TRICK] & QUEEN != 0) << 4
        trick |= (state[TRICK] & JACK != 0) << 5 | thermometer(count(state[TRICK] & ALL_HEARTS)) << 6
        at = put(bits, put(bits, at, trick, _TRICK_FEATURES), progress_bits(state, state[TURN]), PROGRESS_FEATURES)
        for place in range(state[PLAYERS] * foresight):
            at = write_prospects(state, seat_after(state, state[TURN], place), bits, at) + OUTCOME_FEATURES
        write_scores(state, state[TURN], bits, at)
        pack(bits, words[row])


@kernel
def _finish_other_passes(states: States, finished: States, game: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        state = states[row]
        if state[PHASE] == PASSING:
            for seat in range(state[TURN] + 1, state[PLAYERS]):
                state[PASSED + seat] = finished[game[row], PASSED + seat]
                state[HAND + seat] &= ~state[PASSED + seat]


def as_last_to_pass(positions: GameBatch, finished: GameBatch, game: Rows) -> States:
    """`positions`, where a seat that is passing also sees what the later seats went on to pass in `finished[game]`.

    No pass depends on another, so a critic may know them. Their luck then does not count toward this seat's advantage.
    """
    states = positions._states.copy()
    _finish_other_passes(states, finished._states, game)
    return states


class Critic(nn.Module):
    """Predicts every seat's return in this hand from all the cards, and with `foresight` from what they imply."""

    def __init__(self, players: int, sees_scores: bool, settings: CriticSettings) -> None:
        super().__init__()
        self.foresight = foresight = settings.critic == "foresight"
        per_seat = 4 * _SUIT_FEATURES + _SEAT_FEATURES + TAKINGS_FEATURES
        self._plain_size = players * per_seat + _TRICK_FEATURES + PROGRESS_FEATURES
        size = self._plain_size + foresight * players * (PROSPECT_FEATURES + OUTCOME_FEATURES)
        self._sizes = size, input_sizes(players)[1]
        self.trunk = Trunk(size, self._sizes[1] * sees_scores, settings.critic_width, settings.critic_depth, foresight)
        self.values = nn.Linear(settings.critic_width, players)

    def features(self, positions: GameBatch, game: Rows, finished: GameBatch, learners: NDArray[np.bool_]) -> Arrays:
        """For `positions` in order of time in `game`, given how each game `finished` and where the learner sat."""
        states, players = as_last_to_pass(positions, finished, game), positions.rules.players
        words = np.empty((len(states), words_for(sum(self._sizes))), np.int64)

        def write(rows: slice) -> None:
            bits = np.zeros(64 * words.shape[1], np.int8)
            _write_states(states[rows], learners[game[rows]], self.foresight, bits, words[rows])

        over_rows(write, len(states))
        features = {"words": words, "places": (np.arange(players) - states[:, TURN, None]) % players}
        return features | ({"outcomes": expert_outcomes(states, game)} if self.foresight else {})

    def forward(self, features: Mapping[str, Tensor]) -> Tensor:
        """[decisions, seats], in points."""
        seen, scores = unpacked(features["words"], sum(self._sizes)).split([*self._sizes], 1)
        if self.foresight:
            per_seat = seen[:, self._plain_size :].unflatten(1, (self.values.out_features, -1))
            per_seat[:, :, PROSPECT_FEATURES:] = features["outcomes"]
        return self.values(self.trunk(seen, scores)).float().gather(1, features["places"]) * POINTS_PER_UNIT

    @torch.no_grad()
    def estimate(self, features: Arrays, int8: bool = False) -> Floats:
        """`forward` for a whole rollout, by the compiled pass if the critic is on the CPU."""

        def parts(share: slice) -> list[Arrays]:
            listed = chunks(len(features["words"][share]), self)
            return [{name: array[share][rows] for name, array in features.items()} for rows in listed]

        if not self.values.weight.is_cpu:
            on_gpu = on_device(parts(slice(None)), self.values.weight.device)
            return torch.cat([self(part) for part in on_gpu]).cpu().numpy()
        weights = arrays_in(self)
        trunk, values = CompiledTrunk(weights, "trunk", self.foresight, int8), layer_of(weights, "values")
        if self.foresight:
            per_seat = weights["trunk.first.weight"][:, self._plain_size :].reshape(
                trunk.width, self.values.out_features, -1
            )
            of_outcomes = per_seat[:, :, PROSPECT_FEATURES:].reshape(trunk.width, -1)
            outcomes = dense_layers([of_outcomes], [np.zeros(trunk.width, np.float32)])

        def compiled_pass(part: Arrays) -> Floats:
            added = [dense(outcomes, part["outcomes"].reshape(len(part["words"]), -1))] if self.foresight else []
            return dense(values, trunk(part["words"], *added))[:, : self.values.out_features]

        from_turn = over_rows(lambda share: np.concatenate([*map(compiled_pass, parts(share))]), len(features["words"]))
        return np.take_along_axis(np.concatenate(from_turn), features["places"], 1) * np.float32(POINTS_PER_UNIT)
