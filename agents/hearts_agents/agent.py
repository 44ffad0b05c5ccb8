"""What an agent is, and how any agent is asked for cards at many tables."""

from abc import ABC, abstractmethod
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import card_number
from hearts_env.engine.hidden import concealed
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import move
from hearts_env.engine.rng import Streams, new_streams, random_card, random_fraction
from hearts_env.engine.table import LEGAL, TURN, Table, Tables
from hearts_env.errors import HeartsError, real_number
from hearts_env.illegal import illegal_move
from hearts_env.render import describe_view
from hearts_env.rules import Rules, as_rules
from hearts_env.view import SeatView, table_of, view_of

Cards = NDArray[np.int64]
Rows = NDArray[np.int64]


@runtime_checkable
class Agent(Protocol):
    """Anything that picks one of `view.legal`."""

    def act(self, view: SeatView) -> int: ...


class AgentError(HeartsError):
    """An agent raised, or chose an illegal card. The message shows the position."""


@kernel
def _add_noise(views: Tables, noise: float, stream: Streams, cards: Cards) -> None:
    for row in range(len(views)):
        if random_fraction(stream, 0) < noise:
            cards[row] = random_card(stream, 0, views[row, LEGAL])


class BatchedAgent(ABC):
    """A built-in agent. With probability `noise` it plays a random legal card instead of its choice."""

    portable = True  # a copy in another process, reseeded, plays the same cards

    def __init__(self, seed: int | None = None, noise: float = 0.0) -> None:
        self.noise = real_number("noise", noise, 0, 1)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._stream = new_streams(seed, 1, 2)

    def act(self, view: SeatView) -> int:
        return int(self.act_batch(table_on_turn(view)[None], as_rules(view.rules))[0])

    def act_batch(self, views: Tables, rules: Rules) -> Cards:
        """A card for the seat on turn at each concealed table."""
        cards = self._choose(views, rules)
        if self.noise:
            _add_noise(views, self.noise, self._stream, cards)
        return cards

    def probabilities(self, view: SeatView) -> dict[int, float]:
        """How much the agent favours each legal card."""
        preferences = self._preferences(table_on_turn(view), as_rules(view.rules))
        return {
            card: (1 - self.noise) * preferences.get(card, 0.0) + self.noise / len(view.legal) for card in view.legal
        }

    def _preferences(self, view: Table, rules: Rules) -> dict[int, float]:
        return {int(self._choose(view[None], rules)[0]): 1.0}

    @abstractmethod
    def _choose(self, views: Tables, rules: Rules) -> Cards: ...


def table_on_turn(view: SeatView) -> Table:
    if not len(view.legal):
        raise HeartsError(f"Seat {view.seat} has no card to choose: it is not on turn.")
    return table_of(view)


def failure(name: str, error: Exception, view: SeatView) -> AgentError:
    return AgentError(f"Agent {name} raised {type(error).__name__}: {error}\n{describe_view(view)}")


def checked_card(card: object, view: SeatView, name: str) -> int:
    try:
        number = card_number(card)
        if number not in view.legal:
            raise illegal_move(view, number)
    except HeartsError as error:
        raise AgentError(f"Agent {name} made an illegal move. {error}\n{describe_view(view)}") from None
    return number


def checked_choice(agent: Agent, view: SeatView, name: str) -> int:
    """`agent.act(view)`, with any failure reported together with the position."""
    try:
        card = agent.act(view)
    except Exception as error:
        raise failure(name, error, view) from error
    return checked_card(card, view, name)


def choose_cards(agent: Agent, tables: Tables, rows: Rows, rules: Rules, name: str) -> Cards:
    """The agent's legal card for the seat on turn at each of `rows`. It sees only what that seat knows."""
    # A subclass that overrides act() has to be asked through it.
    if isinstance(agent, BatchedAgent) and type(agent).act is BatchedAgent.act:
        return agent.act_batch(concealed(tables, rows), rules)
    views = (view_of(tables[row], rules, int(tables[row, TURN])) for row in rows)
    return np.array([checked_choice(agent, view, name) for view in views], np.int64)


@kernel
def play_cards(tables: Tables, rows: Rows, cards: Cards) -> None:
    for index in range(len(rows)):
        move(tables[rows[index]], cards[index])
