"""The table's state: preferences, the person's game and the watched one. Every change is saved before it counts."""

import dataclasses
import secrets
import threading
import warnings
from collections.abc import Sequence
from typing import Any

from hearts_agents.agent import Agent, checked_choice, seat_player
from hearts_agents.loading import make_agent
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
        self._revisions = {mode: secrets.token_hex(8) for mode in MODES}  # new ones also outdate tabs of an old server
        for name in extra_agents:  # refuse now one that cannot play at this table
            with warnings.catch_warnings(action="ignore"):
                checked_choice(seat_player(self._agent(name), name), Game(seed=0).view(), name)
        self.preferences = Preferences()
        self._games = {mode: TableGame(self.preferences.game_rules(), mode == "watch") for mode in MODES}
        if storage.saved.exists():
            self._resume()
        elif extra_agents:
            seated = [extra_agents[seat % len(extra_agents)] for seat in range(SEATS - 1)]
            self.preferences = dataclasses.replace(self.preferences, agents=(self.preferences.agents[PERSON], *seated))
        self._commit(self.preferences, self._games)

    def state(self, mode: str) -> dict[str, Any]:
        with self._lock:
            return displayed(self._games[mode]) | {
                "revision": self._revisions[mode],
                "preferences": dataclasses.asdict(self.preferences),
                "choices": {"rules": list(PRESETS), "target": TARGETS, "speed": SPEEDS, "agents": self.choices},
                "notices": self._notices.copy(),
            }

    def act(self, mode: str, action: str, request: dict[str, Any]) -> dict[str, Any]:
        """Do it on a copy, so that a refusal or a failed save changes nothing."""
        with self._lock:
            one_of("action", action, _ACTIONS)
            if request.get("revision") != self._revisions[mode]:
                raise StaleError("The game had already moved on.")
            table_game, preferences = self._games[mode].copy(), self.preferences
            if action == "play":
                table_game.play(request.get("cards"))
            elif action == "advance":
                name = preferences.agents[table_game.game.turn]
                with warnings.catch_warnings(record=True, action="always", category=UserWarning) as raised:
                    player = self._players[mode].at(table_game, table_game.game.turn, self._agent(name), name)
                    table_game.advance(player, name)
                self._notices += [
                    f"{name}: {warning.message}" for warning in raised or () if warning.category is UserWarning
                ]
            elif action in ("new_game", "preferences"):
                preferences = preferences.updated(request.get("preferences", {}), self.choices)
                table_game = (
                    TableGame(preferences.game_rules(), table_game.watching) if action == "new_game" else table_game
                )
                self._notices.clear()
            else:
                {"next_hand": table_game.next_hand, "undo": table_game.undo, "replay_hand": table_game.replay_hand}[
                    action
                ]()
            self._commit(preferences, self._games | {mode: table_game})
            self._revisions[mode] = secrets.token_hex(8)
            if action in ("undo", "replay_hand", "new_game"):
                self._players[mode] = Players()
            elif action in ("play", "advance") and table_game.game.hand_over:
                self._players[mode].end_hand(table_game.game)
            return self.state(mode)

    def hint(self) -> dict[str, Any]:
        with self._lock:
            name = self.preferences.agents[PERSON]
            table_game = self._games["play"]
            cards = table_game.hint(Players().at(table_game, PERSON, self._agent(name), name), name)
            return {"cards": cards, "agent": name, "revision": self._revisions["play"]}

    def _agent(self, name: str) -> Agent:
        if name not in self._agents:
            self._agents[name] = make_agent(name, secrets.randbits(32))
        return self._agents[name]

    def _commit(self, preferences: Preferences, games: dict[str, TableGame]) -> None:
        self.storage.save(dataclasses.asdict(preferences), games)
        self.preferences, self._games = preferences, games
        # After the save: if this fails or is killed, the next commit or start keeps the game instead.
        if games["play"].game.over:
            self.storage.keep(games["play"].name, games["play"].record(preferences.agents))

    def _resume(self) -> None:
        try:
            saved, games = self.storage.load()
            if isinstance(agents := saved.get("agents"), list):
                missing = dict.fromkeys(str(name) for name in agents if name not in self.choices)
                self._notices += [
                    f"{name} is not named on the command line, so expert takes its seat." for name in missing
                ]
                saved["agents"] = [name if name in self.choices else "expert" for name in agents]
            self.preferences, self._games = self.preferences.updated(saved, self.choices), games
        except NewerSaveError:
            raise
        except HeartsError as error:
            self._notices.append(f"The saved game could not be read. {error} It is kept as {self.storage.set_aside()}.")
