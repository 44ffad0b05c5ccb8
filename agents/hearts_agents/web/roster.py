"""The agents that the pages may use: the built-in ones, and those named on the command line."""

import secrets
import threading
import warnings
from collections.abc import Sequence

from hearts_agents.advice import Advice, Adviser
from hearts_agents.agent import LoadedAgent
from hearts_agents.loading import load
from hearts_env.errors import HeartsError, one_of
from hearts_env.rules import Rules
from hearts_env.view import SeatView

SKILLS = ("duck", "heuristic", "shooter", "expert", "search", "champion", "champion+search")
STAND_IN = "expert"


class Roster:
    """Every name goes through here, so one from a page or a saved game never loads a file or starts a program."""

    def __init__(self, extra_agents: Sequence[str] = ()) -> None:
        self.choices = list(dict.fromkeys([*SKILLS, *extra_agents]))
        self._agents: dict[str, LoadedAgent] = {}
        self._advisers: dict[str, Adviser] = {}
        self._refusals: dict[tuple[str, int], str | None] = {}
        self._advising = threading.Lock()

    def close(self) -> None:
        for agent in self._agents.values():
            agent.close()
        for adviser in self._advisers.values():
            adviser.close()

    def agent(self, name: str) -> LoadedAgent:
        if one_of("agent", name, self.choices) not in self._agents:
            self._agents[name] = load(name, secrets.randbits(32))
        return self._agents[name]

    def advise(self, name: str, view: SeatView) -> Advice:
        with self._advising:
            if one_of("agent", name, self.choices) not in self._advisers:
                self._advisers[name] = Adviser(name)
            return self._advisers[name].advise(view)

    def refusal(self, name: str, players: int) -> str | None:
        """Why the agent cannot play at a table of this size, as a network trained for another cannot."""
        if name not in SKILLS and (name, players) not in self._refusals:
            agent = self.agent(name)
            try:
                with warnings.catch_warnings(action="ignore"):
                    agent.check_rules(Rules(players))
                self._refusals[name, players] = None
            except HeartsError as error:
                self._refusals[name, players] = str(error)
        return self._refusals.get((name, players))

    def able(self, name: str, players: int) -> str:
        """`name`, or the agent that stands in for it at a table of this size."""
        return STAND_IN if self.refusal(name, players) else name
