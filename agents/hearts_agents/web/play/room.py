"""The table's state: preferences, the person's game and the watched one. Every change is saved before it counts."""

import dataclasses
import secrets
import threading
import warnings
from collections.abc import Sequence
from typing import Any

from hearts_agents.agent import Agent, checked_choice, seat_player
from hearts_agents.loading import make_agent
from hearts_agents.search.advice import Adviser
from hearts_agents.search.verdicts import short_recommendation
from hearts_agents.web.play.display import displayed
from hearts_agents.web.play.players import Players
from hearts_agents.web.play.preferences import SEATS, SKILLS, SPEEDS, TARGETS, Preferences
from hearts_agents.web.play.storage import MODES, NewerSaveError, Storage
from hearts_agents.web.play.table_game import PERSON, TableGame
from hearts_env.errors import HeartsError, one_of
from hearts_env.game import Game
from hearts_env.rules import PRESETS

_ACTIONS = ("play", "advance", "next_hand", "undo", "replay_hand", "new_game", "preferences")


class StaleError(HeartsError):
    """The request was made for an earlier state: a double click, or another tab."""


class Room:
    def __init__(self, storage: Storage, extra_agents: Sequence[str] = ()) -> None:
        self.storage, self.choices = storage, list(dict.fromkeys([*SKILLS, *extra_agents]))
        self._agents: dict[str, Agent] = {}
        self._players = {mode: Players() for mode in MODES}
        self._lock = threading.RLock()
        self._notices: list[str] = []
        self._dismissed: set[str] = set()
        self._revisions = {mode: secrets.token_hex(8) for mode in MODES}  # new ones also outdate tabs of an old server
        for name in extra_agents:  # refuse now one that cannot play at this table
            with warnings.catch_warnings(action="ignore"):
                checked_choice(seat_player(self._agent(name), name), Game(seed=0).view(), name)
        self.preferences = Preferences()
        self._watched: tuple[str, ...] | None = None  # until some are chosen, those of the person's game
        self._advisers: dict[str, Adviser] = {}
        self._games = {mode: TableGame(self.preferences.game_rules(), mode == "watch") for mode in MODES}
        if storage.saved.exists():
            self._resume()
        elif extra_agents:
            seated = [extra_agents[seat % len(extra_agents)] for seat in range(SEATS - 1)]
            agents = [self.preferences.agents[PERSON], *seated]
            self.preferences = self.preferences.updated({"agents": agents}, self.choices)
        self._commit(self.preferences, self._watched, self._games)

    def state(self, mode: str) -> dict[str, Any]:
        with self._lock:
            return displayed(self._games[mode]) | {
                "revision": self._revisions[mode],
                "preferences": dataclasses.asdict(self._preferences_of(mode)),
                "choices": {"rules": list(PRESETS), "target": TARGETS, "speed": SPEEDS, "agents": self.choices},
                "notices": [notice for notice in self._notices if notice not in self._dismissed],
            }

    def act(self, mode: str, action: str, request: dict[str, Any]) -> dict[str, Any]:
        """Do it on a copy, so that a refusal or a failed save changes nothing."""
        with self._lock:
            one_of("action", action, _ACTIONS)
            if request.get("revision") != self._revisions[mode]:
                raise StaleError("The game had already moved on.")
            table_game, preferences, watched = self._games[mode].copy(), self._preferences_of(mode), self._watched
            if action == "play":
                table_game.play(request.get("cards"))
            elif action == "advance":
                self._advance(table_game, self._players[mode], preferences.agents[table_game.game.turn])
            elif action in ("new_game", "preferences"):
                before, preferences = preferences, preferences.updated(request.get("preferences", {}), self.choices)
                watched = preferences.agents if mode == "watch" and preferences.agents != before.agents else watched
                if action == "new_game":
                    table_game = TableGame(preferences.game_rules(), table_game.watching)
            else:
                getattr(table_game, action)()
            if mode == "watch":
                preferences = dataclasses.replace(preferences, agents=self.preferences.agents)
            self._commit(preferences, watched, self._games | {mode: table_game})
            self._revisions[mode] = secrets.token_hex(8)
            if action in ("new_game", "preferences"):
                self._notices.clear()
            if action in ("undo", "replay_hand", "new_game"):
                self._players[mode] = Players()
            elif action in ("play", "advance") and table_game.game.hand_over:
                self._players[mode].end_hand(table_game.game)
            return self.state(mode)

    def hint(self) -> dict[str, Any]:
        """The same analysis as in the review and on the advice page."""
        with self._lock:
            name, table_game = self.preferences.agents[PERSON], self._games["play"]
            if not table_game.persons_turn:
                raise HeartsError("Hints are for your turn.")
            if name not in self._advisers:
                self._advisers[name] = Adviser(name)
            advice = self._advisers[name].advise(table_game.game.view())
            self._notify(name, [advice.warning] if advice.warning else [])
            text = short_recommendation(advice)
            return {"cards": list(advice.best.cards), "agent": name, "text": text, "revision": self._revisions["play"]}

    def dismiss(self, notice: object) -> None:
        with self._lock:
            self._dismissed.update(shown for shown in self._notices if shown == notice)

    def _notify(self, name: str, messages: Sequence[object]) -> None:
        self._notices = list(dict.fromkeys([*self._notices, *(f"{name}: {message}" for message in messages)]))

    def _preferences_of(self, mode: str) -> Preferences:
        if mode == "watch" and self._watched:
            return dataclasses.replace(self.preferences, agents=self._watched)  # type: ignore[arg-type]
        return self.preferences

    def _advance(self, table_game: TableGame, players: Players, name: str) -> None:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as raised:
            table_game.advance(players.at(table_game, table_game.game.turn, self._agent(name), name), name)
        self._notify(name, [warning.message for warning in raised or () if warning.category is UserWarning])

    def _agent(self, name: str) -> Agent:
        if name not in self._agents:
            self._agents[name] = make_agent(name, secrets.randbits(32))
        return self._agents[name]

    def _commit(self, preferences: Preferences, watched: tuple[str, ...] | None, games: dict[str, TableGame]) -> None:
        self.storage.save(dataclasses.asdict(preferences), watched, games)
        self.preferences, self._watched, self._games = preferences, watched, games
        # After the save: if this fails or is killed, the next commit or start keeps the game instead.
        if games["play"].game.over:
            self.storage.keep(games["play"].name, games["play"].record(preferences.agents))

    def _resume(self) -> None:
        try:
            saved, watched, games = self.storage.load()
            preferences = self.preferences.updated(self._available(saved), self.choices)
            if watched is not None:
                self._watched = preferences.updated(self._available({"agents": watched}), self.choices).agents
            self.preferences, self._games = preferences, games
        except NewerSaveError:
            raise
        except HeartsError as error:
            self._notices.append(f"The saved game could not be read. {error} It is kept as {self.storage.set_aside()}.")

    def _available(self, saved: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(agents := saved.get("agents"), list):
            return saved
        for name in (name for name in agents if name not in self.choices):
            self._notify(str(name), ["It is not named on the command line, so expert takes its seat."])
        return saved | {"agents": [name if name in self.choices else "expert" for name in agents]}
