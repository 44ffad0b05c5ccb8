"""What an agent is: `Agent` as a user writes one, and `LoadedAgent` as everything here asks one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import CARDS, RANKS, card_number
from hearts_env.errors import HeartsError, brief, real_array, real_number
from hearts_env.game_batch import GameBatch
from hearts_env.illegal import illegal_move
from hearts_env.kernels import LEGAL, States, kernel, random_card, random_fraction
from hearts_env.rules import Rules
from hearts_env.seeds import Streams, new_streams
from hearts_env.view import SeatView
from hearts_env.view_batch import ViewBatch

Cards = NDArray[np.int64]
Probabilities = NDArray[np.float64]  # [views, 52]
NO_CARD = -1  # what `act_batch` gives a row that is not on turn


@runtime_checkable
class Agent(Protocol):
    """What an agent of your own must have: `act`. It may also have these methods, and any of them may be `async def`.

    | optional method | is for |
    |---|---|
    | `act_batch(views)` | speed. It returns int [n] cards. Every row is on turn, and no two are of the same deal. |
    | `probabilities_batch(views)` | advice and teaching. It returns float [n, 52] weights for the legal cards. |
    | `for_seat()` | memory. It returns a fresh player for one seat of one episode. |
    | `hand_ended(view)` | such a player, which is told how each hand ended. |
    | `close()` | freeing what the agent holds. |
    """

    def act(self, view: SeatView) -> Any:
        """One of `view.legal`."""


class AgentError(HeartsError):
    """An agent raised, or chose an illegal card. The message shows the position."""


class IllegalChoiceError(AgentError):
    """An agent answered, but not with a legal card."""


class LoadedAgent(ABC):
    """An agent as `load` returns it. It can be used in a `with` statement, which closes it."""

    name: str
    """The name as you gave it. For an object, the name of its class."""
    one_by_one = False  # a batch is no quicker than its views in turn
    rowwise = False  # no row of a batch can change its card for another, so a batch may hold several views of a deal
    remembers = False  # each seat of each episode gets a player of its own, from `seated`
    skips_trivial = False  # it is asked only where its card can change the points
    free_text = False  # its cards are read from free text, so a measurement expects some illegal ones
    portable = False  # a copy, reseeded, plays as a newly loaded one does, in any process
    factory: Callable[[int], "LoadedAgent"] | None = None  # makes one that is not portable anew, from a seed
    _version = _checksum = ""

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    @property
    def version(self) -> str:
        """A name that will always load this agent: "expert-v1" for "expert", and the checkpoint for a run."""
        return self._version + " (weights changed)" * bool(self._new_weights()) if self._version else self.name

    @version.setter
    def version(self, version: str) -> None:
        self._version = version

    @property
    def checksum(self) -> str:
        """A SHA-256 of its weights, if it has any."""
        return self._new_weights() or self._checksum

    @checksum.setter
    def checksum(self, checksum: str) -> None:
        self._checksum = checksum

    def _new_weights(self) -> str:
        """Their checksum, if its weights are no longer those that were loaded."""
        return ""

    @abstractmethod
    def ask(self, views: ViewBatch, players: Sequence["LoadedAgent"] = (), lenient: bool = False) -> Cards:
        """A fresh array with a card for each of one or more views, all on turn. The caller checks that they are legal.

        `players` has each row's player, if the agent remembers. If `lenient`, a bad answer is NO_CARD and no error.
        """

    def act(self, view: SeatView) -> int:
        """A legal card, from 0 to 51."""
        return checked_card(self.act_batch(on_turn(view))[0], view, self.name)

    def act_batch(self, views: ViewBatch) -> Cards:
        """int64 [n]: a legal card for each row, or -1 where the seat is not on turn."""
        if len(checked_views(views)) and _all_on_turn(views._states):
            return self.ask(views)
        cards, rows = np.full(len(views), NO_CARD), views.on_turn
        if rows.any():
            cards[rows] = self.ask(views[rows])
        return cards

    def probabilities(self, view: SeatView) -> dict[int, float]:
        """`probabilities_batch` for one view, as a dict from each legal card to its probability."""
        (shares,) = self.probabilities_batch(on_turn(view)).tolist()
        return {card: shares[card] for card in view.legal}

    def probabilities_batch(self, views: ViewBatch) -> Probabilities:
        """float64 [n, 52]. A row adds up to 1 over the legal cards, and is all 0 where the seat is not on turn.

        A network gives its softmax at its `temperature`, or at 1 if it plays its best card. A search gives its improved
        policy. An agent that only picks a card gives that card the probability 1.
        """
        shares, rows = np.zeros((len(checked_views(views)), CARDS)), views.on_turn
        if rows.any():
            shares[rows] = self._probabilities(views[rows])
        return shares

    def _probabilities(self, views: ViewBatch) -> Probabilities:
        """For views that are all on turn."""
        return certain(self.ask(views), views, self.name)

    def seated(self) -> "LoadedAgent":
        """Who plays one seat for one episode: a fresh player if the agent remembers, and otherwise the agent itself."""
        return self

    def end_hand(self, view: SeatView) -> None:
        """Tell a player from `seated` how its hand ended."""
        return

    def finish_hands(self, games: GameBatch) -> bool:
        """Play every seat to the end of the hand if that is quicker than being asked, and say whether it was."""
        return False

    def reseed(self, seed: int | None) -> None:
        return

    def check_rules(self, rules: Rules) -> None:
        """Refuse rules that it cannot play, warn once of those that it plays less well, and read what they need."""
        return

    def rules_warning(self, rules: Rules) -> str | None:
        return None

    def close(self) -> None:
        """Free what the agent holds, such as a process or a connection. Whoever loaded the agent calls this."""
        return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()


class OneByOne(LoadedAgent):
    """An agent that decides for one view at a time."""

    one_by_one = rowwise = True

    @abstractmethod
    def answer(self, view: SeatView) -> object:
        """Its card, unchecked."""

    def act(self, view: SeatView) -> int:
        if not isinstance(view, SeatView) or not view.legal:
            on_turn(view)  # which says what is wrong, but is too slow for every move
        return checked_card(self.answer(view), view, self.name)

    def ask(self, views: ViewBatch, players: Sequence[LoadedAgent] = (), lenient: bool = False) -> Cards:
        cards = np.full(len(views), NO_CARD)
        for row, view in enumerate(views):
            try:
                cards[row] = (players[row] if players else self).act(view)
            except IllegalChoiceError:
                if not lenient:
                    raise
        return cards


class BatchedAgent(LoadedAgent):
    """A built-in agent. With probability `noise` it plays a random legal card instead of its choice."""

    portable = rowwise = True

    def __init__(self, seed: int | None = None, noise: float = 0.0) -> None:
        self.noise = real_number("noise", noise, 0, 1)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._stream = new_streams(seed, 1, 2)

    def ask(self, views: ViewBatch, players: Sequence[LoadedAgent] = (), lenient: bool = False) -> Cards:
        cards = as_cards(self._choose_cards(views), len(views), self.name)
        if self.noise:
            _add_noise(views._states, self.noise, self._stream, cards)
        return cards

    def _probabilities(self, views: ViewBatch) -> Probabilities:
        shares = self._shares(views)
        return (1 - self.noise) * shares + self.noise * uniform(views) if self.noise else shares

    def _shares(self, views: ViewBatch) -> Probabilities:
        """Its probabilities without the noise."""
        return certain(self._choose_cards(views), views, self.name)

    @abstractmethod
    def _choose_cards(self, views: ViewBatch) -> Cards:
        """There is at least one row, and each has a legal card."""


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


def uniform(views: ViewBatch) -> Probabilities:
    legal = views.legal
    return legal / legal.sum(1, keepdims=True)


def certain(cards: Cards, views: ViewBatch, name: str) -> Probabilities:
    """All probability on each row's card, which must be legal."""
    chosen = (cards[:, None] == np.arange(CARDS)) & views.legal
    for row in np.flatnonzero(~chosen.any(1)).tolist():
        checked_card(cards.item(row), views[row], name)
    return chosen.astype(np.float64)


def checked_views(views: object) -> ViewBatch:
    if not isinstance(views, ViewBatch):
        raise HeartsError(f"This takes a ViewBatch, such as games.views(), not {brief(views)}.")
    return views


def on_turn(view: SeatView) -> ViewBatch:
    """`view` as a batch of one row."""
    views = ViewBatch.of([view])
    if not len(view.legal):
        raise HeartsError(f"Seat {view.seat} has no card to choose: it is not on turn.{_whose_turn(views[0])}")
    return views


def _whose_turn(view: SeatView) -> str:
    if len(view.plays) == view.rules.players * view.rules.hand_size:
        return " The hand is over."
    if not view.plays:
        return ""
    if view.trick:
        return f" Seat {(view.trick[-1][0] + 1) % view.rules.players} is."
    last = view.plays[-view.rules.players :]
    winner, _ = max(last, key=lambda play: play[1] * (play[1] // RANKS == last[0][1] // RANKS))
    return f" Seat {winner} won the last trick, and leads."


def as_cards(chosen: Any, rows: int, name: str) -> Cards:
    """A fresh array of the right shape. Whether the cards are legal is for the game to say."""
    try:
        return np.array(real_array("Its cards", chosen, (rows,), "iu"), np.int64)
    except HeartsError as error:
        raise AgentError(f"Agent {name} must return one card for each row. {error}") from None


def failure(name: str, error: BaseException, view: SeatView) -> AgentError:
    return AgentError(f"Agent {name} raised {type(error).__name__}: {error}\n{view.describe(rules=False)}")


def checked_card(card: object, view: SeatView, name: str, where: str = "") -> int:
    try:
        number = card_number(card)
        if number not in view.legal:
            raise illegal_move(view, number)
    except HeartsError as error:
        position = view.describe(rules=False)
        raise IllegalChoiceError(f"Agent {name} made an illegal move{where}. {error}\n{position}") from None
    return number
