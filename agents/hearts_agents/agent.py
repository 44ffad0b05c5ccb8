"""What an agent is, and how one is asked for a card."""

from abc import ABC, abstractmethod
from typing import Any, Protocol, TypeGuard, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import card_number
from hearts_env.engine.jit import kernel
from hearts_env.engine.rng import random_card, random_fraction
from hearts_env.engine.state import LEGAL, States
from hearts_env.errors import HeartsError, brief, real_array, real_number
from hearts_env.illegal import illegal_move
from hearts_env.seeds import Streams, new_streams
from hearts_env.view import SeatView
from hearts_env.view_batch import ViewBatch

Cards = NDArray[np.int64]
NO_CARD = -1  # what `act_batch` gives a row that is not on turn


@runtime_checkable
class Agent(Protocol):
    """Anything that picks one of `view.legal`. docs/agents.md has the optional `act_batch` and `for_seat`."""

    def act(self, view: SeatView) -> int: ...


class AgentError(HeartsError):
    """An agent raised, or chose an illegal card. The message shows the position."""


def is_agent(agent: object) -> TypeGuard[Agent]:
    return not isinstance(agent, type) and (callable(getattr(agent, "act", None)) or remembers(agent))


def remembers(agent: object) -> bool:
    return callable(getattr(agent, "for_seat", None))


@kernel
def _all_on_turn(views: States) -> bool:
    on_turn = True
    for row in range(len(views)):
        on_turn &= views[row, LEGAL] != 0
    return on_turn


@kernel
def _add_noise(views: States, noise: float, stream: Streams, cards: Cards) -> None:
    for row in range(len(views)):
        if random_fraction(stream, 0) < noise:
            cards[row] = random_card(stream, 0, views[row, LEGAL])


class BatchedAgent(ABC):
    """A built-in agent. With probability `noise` it plays a random legal card instead of its choice."""

    portable = True  # a copy in another process, reseeded, plays the same cards
    skips_trivial = False  # see `play_out`

    def __init__(self, seed: int | None = None, noise: float = 0.0) -> None:
        self.noise = real_number("noise", noise, 0, 1)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._stream = new_streams(seed, 1, 2)

    def act(self, view: SeatView) -> int:
        return checked_card(self.act_batch(on_turn(view))[0], view, getattr(self, "name", type(self).__name__))

    def act_batch(self, views: ViewBatch) -> Cards:
        """A card for each row, or -1 where the seat has none to choose."""
        if not len(checked_views(views)) or not _all_on_turn(views._states):
            cards, rows = np.full(len(views), NO_CARD), views.on_turn
            if rows.any():
                cards[rows] = BatchedAgent.act_batch(self, views[rows])
            return cards
        cards = as_cards(self._choose_cards(views), len(views), type(self).__name__)
        if self.noise:
            _add_noise(views._states, self.noise, self._stream, cards)
        return cards

    def probabilities(self, view: SeatView) -> dict[int, float]:
        """How much the agent favours each legal card."""
        shares = self._shares(on_turn(view))
        return {card: (1 - self.noise) * shares.get(card, 0.0) + self.noise / len(view.legal) for card in view.legal}

    def _shares(self, view: ViewBatch) -> dict[int, float]:
        """For a batch of one row."""
        return {int(self._choose_cards(view)[0]): 1.0}

    @abstractmethod
    def _choose_cards(self, views: ViewBatch) -> Cards:
        """There is at least one row, and each has a legal card."""


def checked_views(views: object) -> ViewBatch:
    if not isinstance(views, ViewBatch):
        raise HeartsError(f"act_batch takes a ViewBatch, such as games.views(), not {brief(views)}.")
    return views


def on_turn(view: SeatView) -> ViewBatch:
    """`view` as a batch of one row."""
    views = ViewBatch.of([view])
    if not len(view.legal):
        raise HeartsError(f"Seat {view.seat} has no card to choose: it is not on turn.")
    return views


def as_cards(chosen: Any, rows: int, name: str) -> Cards:
    """A fresh array of the right shape. Whether the cards are legal is for the game to say."""
    try:
        return np.array(real_array("Its cards", chosen, (rows,), "iu"), np.int64)
    except HeartsError as error:
        raise AgentError(f"Agent {name} must return one card for each row. {error}") from None


def failure(name: str, error: Exception, view: SeatView) -> AgentError:
    return AgentError(f"Agent {name} raised {type(error).__name__}: {error}\n{view.describe(rules=False)}")


def checked_card(card: object, view: SeatView, name: str, where: str = "") -> int:
    try:
        number = card_number(card)
        if number not in view.legal:
            raise illegal_move(view, number)
    except HeartsError as error:
        raise AgentError(f"Agent {name} made an illegal move{where}. {error}\n{view.describe(rules=False)}") from None
    return number


def unchecked_choice(agent: Agent, view: SeatView, name: str) -> object:
    try:
        return agent.act(view)
    except Exception as error:
        raise failure(name, error, view) from error


def checked_choice(agent: Agent, view: SeatView, name: str) -> int:
    """`agent.act(view)`, with any failure reported together with the position."""
    return checked_card(unchecked_choice(agent, view, name), view, name)


def seat_player(agent: Any, name: str) -> Agent:
    """Who plays one seat for one episode: a fresh player if the agent remembers, and otherwise the agent itself."""
    if not remembers(agent):
        return agent
    try:
        player = agent.for_seat()
    except Exception as error:
        raise AgentError(f"Agent {name} raised {type(error).__name__} in for_seat(): {error}") from error
    if not callable(getattr(player, "act", None)):
        raise AgentError(f"Agent {name}'s for_seat() returned {brief(player)}, which has no act(view) method.")
    return player


def tell_hand_ended(player: Any, view: SeatView, name: str) -> None:
    """For a player that `for_seat` made."""
    if callable(getattr(player, "hand_ended", None)):
        try:
            player.hand_ended(view)
        except Exception as error:
            raise failure(name, error, view) from error


class OneByOne:
    """The `act_batch` that `load` gives to an agent that has only `act`."""

    def __init__(self, agent: Agent, name: str) -> None:
        self.agent, self.name = agent, name

    def __call__(self, views: ViewBatch) -> Cards:
        def choose(view: SeatView) -> int:
            player = self.agent if hasattr(self.agent, "act") else seat_player(self.agent, self.name)
            return checked_choice(player, view, self.name)

        return np.array([choose(view) if view.legal else NO_CARD for view in checked_views(views)], np.int64)
