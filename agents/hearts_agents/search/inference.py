"""What the other seats' plays say about their cards, on the guess that they play as a network would."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.layers import Floats
from hearts_agents.search.settings import SearchSettings
from hearts_env.game_batch import GameBatch
from hearts_env.kernels import (
    LEGAL,
    TURN,
    Seats,
    States,
    conceal,
    copy_state,
    count,
    distinct_cards,
    has,
    highest,
    kernel,
    lowest,
    move,
)
from hearts_env.view_batch import Integers, ViewBatch

_ROWS_AT_ONCE = 48  # enough to repay a call of the network, and few enough to stop in time
Doubles = NDArray[np.float64]
OnStep = Callable[[], None] | None


def log_likelihoods(
    agent: NetworkAgent, view: ViewBatch, worlds: GameBatch, settings: SearchSettings, on_step: OnStep = None
) -> Doubles:
    """For each of `worlds`, which fit the one row of `view`: of the plays that the other seats have made."""
    temperatures, noises = np.array(settings.style_temperatures), np.array(settings.style_noises)
    replay, by_style = worlds.clone(), np.ones((len(worlds), view.rules.players, len(temperatures)))
    replay.take_back_plays()
    cards, at_once = view.plays[0, : view.play_count.item(), 1], -(-_ROWS_AT_ONCE // len(worlds))
    states = np.empty((at_once * len(worlds), replay._states.shape[1]), np.int64)
    seats, rows, played = np.empty((3, len(states)), np.int64)
    for first in range(0, len(cards), at_once):
        if on_step:
            on_step()
        part = cards[first : first + at_once].copy()
        if found := _replay(replay._states, part, view.seat.item(), by_style, states, seats, rows, played):
            logits = agent.logits(ViewBatch._around(view.rules, states[:found], seats[:found]))
            _multiply_chances(states, logits, rows, played, temperatures, noises, by_style)
    return np.log(by_style.mean(2)).sum(1)


@kernel
def _replay(
    games: States,
    cards: Integers,
    own_seat: int,
    by_style: Doubles,
    views: States,
    seats: Seats,
    rows: Integers,
    played: Integers,
) -> int:
    """Play `cards` in every game, and list the other seats' real choices: their views, games and cards."""
    found = 0
    for row in range(len(games)):
        game = games[row]
        for index in range(len(cards)):
            seat, card = game[TURN], cards[index]
            if seat != own_seat:
                copy_state(game, views[found])
                conceal(views[found], seat)
                seats[found], rows[found], played[found] = seat, row, card
                if count(distinct_cards(views[found])) > 1:
                    found += 1
                else:  # any of its cards was as likely
                    for style in range(by_style.shape[2]):
                        by_style[row, seat, style] /= count(game[LEGAL])
            move(game, card)
    return found


@kernel
def _multiply_chances(
    views: States,
    logits: Floats,
    rows: Integers,
    played: Integers,
    temperatures: Doubles,
    noises: Doubles,
    by_style: Doubles,
) -> None:
    """By the chance of each view's card. Equivalent cards share their probability: the choice says nothing."""
    for row in range(len(logits)):
        card = played[row]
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
            chance = (1 - noise) * liking / total / count(equivalent) + noise / count(legal)
            by_style[rows[row], views[row, TURN], style] *= chance
