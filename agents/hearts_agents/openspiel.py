"""Our agents as OpenSpiel bots, and OpenSpiel bots as our agents. It needs the `openspiel` extra."""

import collections
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from hearts_agents.agent import Agent, checked_choice, seat_player
from hearts_agents.loading import AgentLike, make_agent, name_of
from hearts_env.errors import HeartsError, one_of, whole_number
from hearts_env.game_batch import sample_games
from hearts_env.records.openspiel import (
    ACTION_OF_CARD,
    CARD_OF_ACTION,
    from_openspiel,
    history_of,
    openspiel_parameters,
    rules_of_openspiel,
)
from hearts_env.records.record import HandRecord
from hearts_env.rules import Rules, as_rules
from hearts_env.view import SeatView

try:
    import pyspiel
except ImportError as error:
    raise HeartsError("OpenSpiel is not installed. Install the extra: pip install '.[openspiel]'") from error

__all__ = ["from_bot", "to_bot"]

# Called as (game, player, seed).
BotFactory = Callable[[Any, int, int], Any]
_UCT_EXPLORATION = 10.0  # OpenSpiel's returns span 26 points
_MCTS_MEGABYTES = 256


class _AgentAsBot(pyspiel.Bot):  # type: ignore[misc]
    def __init__(self, agent: Agent, name: str) -> None:
        super().__init__()
        self._agent, self._name = agent, name
        self._player = seat_player(agent, name)

    def step(self, state: Any) -> int:
        rules = rules_of_openspiel(state.get_game().get_parameters())
        view = from_openspiel(state.history(), rules, unfinished=True).replay().view()
        return ACTION_OF_CARD[checked_choice(self._player, view, self._name)]

    def restart_at(self, state: Any) -> None:
        self.restart()

    def restart(self) -> None:
        self._player = seat_player(self._agent, self._name)


def to_bot(agent: AgentLike, seed: int | None = None) -> Any:
    """A `pyspiel.Bot` for any seat of OpenSpiel's Hearts. The agent still sees only its SeatView."""
    return _AgentAsBot(make_agent(agent, seed), name_of(agent))


@functools.cache
def _game_for(rules: Rules) -> Any:
    return pyspiel.load_game("hearts", openspiel_parameters(rules) | {"pass_cards": True})


class _BotAsAgent:
    def __init__(self, make_bot: BotFactory, seed: int | None, worlds: int) -> None:
        self._make_bot, self._worlds = make_bot, whole_number("worlds", worlds, 1, 10_000)
        self._rng = np.random.default_rng(seed)

    def act(self, view: SeatView) -> int:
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


def from_bot(make_bot: BotFactory, seed: int | None = None, worlds: int = 1) -> Agent:
    """An agent from `make_bot(game, player, seed)`.

    An OpenSpiel state holds all hands, so the bot gets states whose hidden cards are drawn at random, and cannot
    cheat. Over several `worlds`, the card that it picks most often is played.
    """
    return _BotAsAgent(make_bot, seed, worlds)


def named_bot(seed: int | None = None, bot: str = "mcts", simulations: int = 100, worlds: int = 5) -> Agent:
    if one_of("OpenSpiel bot", bot, ("mcts", "random")) == "random":
        return from_bot(lambda game, player, seed: pyspiel.make_uniform_random_bot(player, seed), seed)
    simulations = whole_number("simulations", simulations, 2, 10**7)

    def mcts(game: Any, player: int, seed: int) -> Any:
        rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        return pyspiel.MCTSBot(game, rollouts, _UCT_EXPLORATION, simulations, _MCTS_MEGABYTES, False, seed, False)

    return from_bot(mcts, seed, worlds)
