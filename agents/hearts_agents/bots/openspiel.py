"""OpenSpiel's bots as our agents. It needs the `openspiel` extra."""

import collections
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from hearts_agents.agent import LoadedAgent, OneByOne
from hearts_env.errors import HeartsError, one_of, whole_number
from hearts_env.game_batch import sample_games
from hearts_env.records.openspiel import CARD_OF_ACTION, history_of, openspiel_parameters
from hearts_env.records.record import HandRecord
from hearts_env.rules import Rules, as_rules
from hearts_env.view import SeatView

try:
    import pyspiel
except ImportError as error:
    raise HeartsError("OpenSpiel is not installed. Install the extra: pip install '.[openspiel]'") from error

__all__ = ["from_bot", "named_bot", "pyspiel"]

# Called as (game, player, seed).
BotFactory = Callable[[Any, int, int], Any]
_UCT_EXPLORATION = 10.0  # OpenSpiel's returns span 26 points
_MCTS_MEGABYTES = 256


@functools.cache
def _game_for(rules: Rules) -> Any:
    return pyspiel.load_game("hearts", openspiel_parameters(rules) | {"pass_cards": True})


class _BotAsAgent(OneByOne):
    name = "openspiel"

    def __init__(self, make_bot: BotFactory, seed: int | None, worlds: int) -> None:
        self._make_bot, self._worlds = make_bot, whole_number("worlds", worlds, 1, 10_000)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(seed)

    def answer(self, view: SeatView) -> int:
        game = _game_for(as_rules(view.rules))
        if len(view.legal) == 1:
            return view.legal[0]
        votes: collections.Counter[int] = collections.Counter()
        for world in sample_games(view, self._worlds, int(self._rng.integers(2**31))):
            state = game.new_initial_state()
            for action in history_of(HandRecord.of(world)):
                state.apply_action(action)
            votes[self._make_bot(game, view.seat, int(self._rng.integers(2**31))).step(state)] += 1
        return CARD_OF_ACTION[votes.most_common(1)[0][0]]


def from_bot(make_bot: BotFactory, seed: int | None = None, worlds: int = 1) -> LoadedAgent:
    """An agent from `make_bot(game, player, seed)`.

    An OpenSpiel state holds all hands, so the bot gets states whose hidden cards are drawn at random, and cannot
    cheat. Over several `worlds`, the card that it picks most often is played.
    """
    return _BotAsAgent(make_bot, seed, worlds)


def named_bot(seed: int | None, bot: str, simulations: int, worlds: int) -> LoadedAgent:
    simulations = whole_number("simulations", simulations, 2, 10**7)

    def mcts(game: Any, player: int, seed: int) -> Any:
        rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        return pyspiel.MCTSBot(game, rollouts, _UCT_EXPLORATION, simulations, _MCTS_MEGABYTES, False, seed, False)

    if one_of("OpenSpiel bot", bot, ("mcts", "random")) == "random":
        agent = from_bot(lambda game, player, seed: pyspiel.make_uniform_random_bot(player, seed), seed)
    else:
        agent = from_bot(mcts, seed, worlds)
    agent.portable = True
    return agent
