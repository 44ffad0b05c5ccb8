"""What the other seats' plays say about their cards, on the guess that they play as a network would."""

import numpy as np
from numpy.typing import NDArray

from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.layers import Floats
from hearts_env.engine.choices import distinct_cards
from hearts_env.engine.intrinsics import count, highest, lowest
from hearts_env.engine.jit import kernel
from hearts_env.engine.sets import has
from hearts_env.engine.state import LEGAL, States
from hearts_env.game_batch import GameBatch
from hearts_env.view_batch import ViewBatch

# How a seat may play: as the network does, or only loosely so. Its own plays show which, since each style is weighed
# by how well it explains them.
_TEMPERATURES = np.array([1.0, 4.0])
_RANDOM_PLAYS = np.array([0.02, 0.2])
_NEW_EVIDENCE = 0.7  # the power of a likelihood: the beliefs that drew the deals already hold part of it


def deal_weights(agent: NetworkAgent, view: ViewBatch, worlds: GameBatch) -> NDArray[np.float64]:
    return np.exp(_NEW_EVIDENCE * log_likelihoods(agent, view, worlds))


def log_likelihoods(agent: NetworkAgent, view: ViewBatch, worlds: GameBatch) -> NDArray[np.float64]:
    """For each of `worlds`, which fit the one row of `view`: of the plays that the other seats have made."""
    replay, by_style = worlds.clone(), np.ones((view.rules.players, len(worlds), len(_TEMPERATURES)))
    replay.take_back_plays()
    for seat, card in view.plays[0, : view.play_count.item()].tolist():
        if seat != view.seat.item():
            views = replay.views()
            if len(rows := np.flatnonzero(~views.forced)):
                by_style[seat, rows] *= _chances(agent, views[rows], card)
        replay.play(np.full(len(replay), card))
    return np.log(by_style.mean(2)).sum(0)


def _chances(agent: NetworkAgent, views: ViewBatch, card: int) -> NDArray[np.float64]:
    """[views, styles]: that `card` is played."""
    chances = np.empty((len(views), len(_TEMPERATURES)))
    _write_chances(views._states, agent.logits(views), card, chances)
    return chances


@kernel
def _write_chances(views: States, logits: Floats, card: int, chances: NDArray[np.float64]) -> None:
    """Which of equivalent cards a player takes says nothing, so they share their probability."""
    for row in range(len(views)):
        legal, distinct = views[row, LEGAL], distinct_cards(views[row])
        first, later = highest(distinct & (2 << card) - 1), distinct >> card + 1 << card + 1
        equivalent = legal >> first << first & (later & -later) - 1
        for style in range(len(_TEMPERATURES)):
            left, total, liking = legal, 0.0, 0.0
            while left:
                odds = np.exp(min(50.0, (logits[row, lowest(left)] - logits[row, card]) / _TEMPERATURES[style]))
                total, liking = total + odds, liking + odds * has(equivalent, lowest(left))
                left &= left - 1
            odd = _RANDOM_PLAYS[style]
            chances[row, style] = (1 - odd) * liking / total / count(equivalent) + odd / count(legal)
