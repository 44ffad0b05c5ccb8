"""Carrying a network's weights over to another number of players."""

import numpy as np
from torch import Tensor

from hearts_agents.neural.network import Policy, weights_of
from hearts_env.cards import CARDS
from hearts_env.observations.clues import history_clue_shapes, stake_shapes
from hearts_env.observations.features import context_shapes, score_shapes
from hearts_env.observations.layout import Shapes


def for_players(policy: Policy, players: int) -> dict[str, Tensor]:
    """Each seat's features keep the weights of the seat that is most like it: the next, the last, or one between."""
    weights, spec = weights_of(policy), policy.spec
    if players == spec.players or spec.name not in ("cards", "gated") or policy.writer.encoding:
        return weights
    layers = {"first": [context_shapes, history_clue_shapes], "scores": [score_shapes, stake_shapes]}
    for layer, parts in layers.items():
        if (name := f"network.trunk.{layer}.weight") in weights:
            old, new = (
                {
                    key: shape
                    for part in parts[: 1 + (spec.observation == "clues")]
                    for key, shape in part(count).items()
                }
                for count in (spec.players, players)
            )
            weights[name] = weights[name][:, _sources(old, new)]
    holders = _sources({"holders": (spec.players - 1, CARDS)}, {"holders": (players - 1, CARDS)})
    return weights | {name: weights[name][holders] for name in ("holders.weight", "holders.bias")}


def _sources(old: Shapes, new: Shapes) -> list[int]:
    """For each feature of the new layout, its place in the old. The two differ only in their blocks' seats."""
    sources: list[int] = []
    start = 0
    for name, shape in old.items():
        block = start + np.arange(np.prod(shape)).reshape(shape)
        # Clockwise, so a seat comes or goes just before the last one.
        seats = [*np.minimum(np.arange(new[name][0] - 1), shape[0] - 2), -1]
        sources += block[seats].ravel().tolist()
        start += block.size
    return sources
