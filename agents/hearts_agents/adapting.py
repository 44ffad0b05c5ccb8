"""A user's object as a LoadedAgent. This is the only place that asks an agent which methods it has."""

import asyncio
import functools
import inspect
import os
import threading
import warnings
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeGuard

import numpy as np

from hearts_agents.agent import Agent, AgentError, Cards, LoadedAgent, OneByOne, Probabilities, as_cards, failure
from hearts_env.cards import CARDS
from hearts_env.errors import HeartsError, brief, real_array
from hearts_env.rules import Rules
from hearts_env.view import SeatView
from hearts_env.view_batch import ViewBatch

_METHODS = "act", "act_batch", "probabilities_batch", "for_seat", "hand_ended", "close"


def is_agent(agent: object) -> TypeGuard[Agent]:
    return not isinstance(agent, type) and any(callable(getattr(agent, name, None)) for name in ("act", "for_seat"))


def adapted(agent: object) -> LoadedAgent:
    """A LoadedAgent needs no wrapper, unless a user has overridden one of the methods that choose its cards."""
    if isinstance(agent, LoadedAgent) and _is_newest(agent, "ask", "act", "act_batch", "for_seat"):
        return agent
    if not is_agent(agent):
        raise HeartsError(f"{brief(agent)} is not an agent: give a name, or an object with an act(view) method.")
    return UserAgent(agent)


class UserAgent(OneByOne):
    """Its methods may be `async`. Attributes that a LoadedAgent lacks are the object's, to read and to set."""

    _object: Any = None
    _methods: dict[str, Callable[..., Any]] = {}  # noqa: RUF012

    def __init__(self, agent: object) -> None:
        methods = {name: method for name in _METHODS if callable(method := getattr(agent, name, None))}
        # A batch method that is inherited, or takes other arguments, may have nothing to do with the object's `act`.
        for name, *newer in (("act_batch", "act"), ("probabilities_batch", "act", "act_batch")):
            if name in methods and not (_is_newest(agent, name, *newer) and _takes_one_argument(methods[name])):
                del methods[name]
        self._object, self._methods = agent, methods
        self.name = str(getattr(agent, "name", type(agent).__name__))
        self.skips_trivial = getattr(agent, "skips_trivial", False) is True
        self.remembers = "for_seat" in methods
        self.one_by_one = self.rowwise = self.remembers or "act_batch" not in methods

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # copying and pickling are about the adapter
            raise AttributeError(name)
        return getattr(self._object, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(UserAgent, name):
            super().__setattr__(name, value)
        else:
            setattr(self._object, name, value)

    def answer(self, view: SeatView) -> object:
        return self._call("act", view) if "act" in self._methods else self.seated().answer(view)

    def ask(self, views: ViewBatch, players: Sequence[LoadedAgent] = (), lenient: bool = False) -> Cards:
        if self.one_by_one:
            return super().ask(views, players, lenient)
        return as_cards(self._call("act_batch", views), len(views), self.name)

    def _probabilities(self, views: ViewBatch) -> Probabilities:
        if "probabilities_batch" not in self._methods:
            return super()._probabilities(views)
        given = self._call("probabilities_batch", views)
        shares = real_array(f"The probabilities of agent {self.name}", given, (len(views), CARDS)).astype(np.float64)
        shares[~views.legal] = 0
        totals = shares.sum(1)
        for row in np.flatnonzero(~((shares >= 0).all(1) & (totals > 0) & (totals < np.inf))).tolist():
            raise AgentError(
                f"Agent {self.name} gave its legal cards probabilities that are NaN, infinite, negative or all 0.\n"
                f"{views[row].describe(rules=False)}"
            )
        return shares / totals[:, None]

    def seated(self) -> "UserAgent":
        if not self.remembers:
            return self
        try:
            made = awaited(self._methods["for_seat"]())
        except Exception as error:
            raise AgentError(f"Agent {self.name} raised {type(error).__name__} in for_seat(): {error}") from error
        if not callable(getattr(made, "act", None)):
            raise AgentError(f"Agent {self.name}'s for_seat() returned {brief(made)}, which has no act(view) method.")
        player = UserAgent(made)
        player.name = self.name
        return player

    def end_hand(self, view: SeatView) -> None:
        if "hand_ended" in self._methods:
            self._call("hand_ended", view)

    def reseed(self, seed: int | None) -> None:
        if isinstance(self._object, LoadedAgent):
            self._object.reseed(seed)

    def check_rules(self, rules: Rules) -> None:
        if isinstance(self._object, LoadedAgent):
            self._object.check_rules(rules)

    def close(self) -> None:
        try:
            if "close" in self._methods:
                awaited(self._methods["close"]())
        except Exception as error:  # the work that it has finished still stands
            warnings.warn(f"Agent {self.name} raised {type(error).__name__} in close(): {error}", stacklevel=2)

    def _call(self, method: str, position: SeatView | ViewBatch) -> Any:
        try:
            return awaited(self._methods[method](position))
        except Exception as error:
            raise failure(self.name, error, position[0] if isinstance(position, ViewBatch) else position) from error


def awaited(result: Any) -> Any:
    if type(result) is int or not inspect.isawaitable(result):
        return result

    async def wait(awaitable: Awaitable[Any]) -> Any:
        try:
            return await awaitable
        except SystemExit as error:  # it would stop the loop, and nothing would ever answer
            raise RuntimeError(f"it exited with {error.code!r}") from error

    with _STARTING:
        future = asyncio.run_coroutine_threadsafe(wait(result), _event_loop(os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C


_STARTING = threading.Lock()


@functools.cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for all calls, since an agent's connections belong to a loop; in a thread, since a notebook runs its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hearts-async-agents", daemon=True).start()
    return loop


def _takes_one_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):
        return False
    return True


def _is_newest(agent: object, method: str, *others: str) -> bool:
    """Whether `agent` has `method`, and none of `others` is overridden further down its classes."""
    for names in (getattr(agent, "__dict__", {}), *map(vars, type(agent).__mro__)):
        if method in names or not names.keys().isdisjoint(others):
            return method in names
    return False
