"""What the other seats' plays say about their cards, on the guess that they play as a network would."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.layers import Floats
from hearts_agents.search.settings import SearchSettings
from hearts_env.game_batch import GameBatch
from hearts_env.kernels import LEGAL, States, count, distinct_cards, has, highest, kernel, lowest
from hearts_env.view_batch import ViewBatch

Doubles = NDArray[np.float64]
OnStep = Callable[[], None] | None


def log_likelihoods(
    agent: NetworkAgent, view: ViewBatch, worlds: GameBatch, settings: SearchSettings, on_step: OnStep = None
) -> Doubles:
    """For each of `worlds`, which fit the one row of `view`: of the plays that the other seats have made."""
    temperatures, noises = np.array(settings.style_temperatures), np.array(settings.style_noises)
    replay, by_style = worlds.clone(), np.ones((view.rules.players, len(worlds), len(temperatures)))
    replay.take_back_plays()
    for seat, card in view.plays[0, : view.play_count.item()].tolist():
        if on_step:
            on_step()
        if seat != view.seat.item():
            views = replay.views()
            if len(rows := np.flatnonzero(~views.forced)):
                choosing, chances = views[rows], np.empty((len(rows), len(temperatures)))
                _write_chances(choosing._states, agent.logits(choosing), card, temperatures, noises, chances)
                by_style[seat, rows] *= chances
        replay.play(np.full(len(replay), card))
    return np.log(by_style.mean(2)).sum(0)


@kernel
def _write_chances(
    views: States, logits: Floats, card: int, temperatures: Doubles, noises: Doubles, chances: Doubles
) -> None:
    """[views, styles]: that `card` is played. Equivalent cards share their probability: the choice says nothing."""
    for row in range(len(views)):
        legal, distinct = views[row, LEGAL], distinct_cards(views[row])
        first, later = highest(distinct & (2 << card) - 1), distinct >> card + 1 << card + 1
        equivalent = legal >> first << first & (later & -later) - 1
        for style in range(len(temperatures)):
            left, total, liking = legal, 0.0, 0.0
            while left:
                odds = np.exp(min(50.0, (logits[row, lowest(left)] - logits[row, card]) / temperatures[style]))
                total, liking = total + odds, liking + odds * has(equivalent, lowest(left))
                left &= left - 1
            noise = noises[style]
            chances[row, style] = (1 - noise) * liking / total / count(equivalent) + noise / count(legal)
