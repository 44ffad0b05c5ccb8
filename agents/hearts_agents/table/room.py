"""The table's state: preferences, the person's game and the watched one. Every change is saved before it counts."""

import dataclasses
import secrets
import threading
import warnings
from collections.abc import Sequence
from typing import Any

from hearts_agents.agent import Agent, checked_choice
from hearts_agents.loading import load
from hearts_agents.table.display import displayed
from hearts_agents.table.preferences import SEATS, SKILLS, SPEEDS, TARGETS, Preferences
from hearts_agents.table.sitting import PERSON, Sitting
from hearts_agents.table.storage import MODES, NewerSaveError, Storage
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
        self._lock = threading.RLock()
        self._notices: list[str] = []
        self._revisions = {mode: secrets.token_hex(8) for mode in MODES}  # new ones also outdate tabs of an old server
        for name in extra_agents:  # refuse now one that cannot play at this table
            with warnings.catch_warnings(action="ignore"):
                checked_choice(self._agent(name), Game(seed=0).view(), name)
        self.preferences = Preferences()
        self._sittings = {mode: Sitting(self.preferences.game_rules(), mode == "watch") for mode in MODES}
        if storage.saved.exists():
            self._resume()
        elif extra_agents:
            seated = [extra_agents[seat % len(extra_agents)] for seat in range(SEATS - 1)]
            self.preferences = dataclasses.replace(self.preferences, agents=(self.preferences.agents[PERSON], *seated))
        self._commit(self.preferences, self._sittings)

    def state(self, mode: str) -> dict[str, Any]:
        with self._lock:
            return displayed(self._sittings[mode]) | {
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
            sitting, preferences = self._sittings[mode].copy(), self.preferences
            if action == "play":
                sitting.play(request.get("cards"))
            elif action == "advance":
                name = preferences.agents[sitting.game.turn]
                with warnings.catch_warnings(record=True, action="always", category=UserWarning) as raised:
                    sitting.advance(self._agent(name), name)
                self._notices += [
                    f"{name}: {warning.message}" for warning in raised or () if warning.category is UserWarning
                ]
            elif action in ("new_game", "preferences"):
                preferences = preferences.updated(request.get("preferences", {}), self.choices)
                sitting = Sitting(preferences.game_rules(), sitting.watching) if action == "new_game" else sitting
                self._notices.clear()
            else:
                {"next_hand": sitting.next_hand, "undo": sitting.undo, "replay_hand": sitting.replay_hand}[action]()
            self._commit(preferences, self._sittings | {mode: sitting})
            self._revisions[mode] = secrets.token_hex(8)
            return self.state(mode)

    def hint(self) -> dict[str, Any]:
        with self._lock:
            name = self.preferences.agents[PERSON]
            cards = self._sittings["play"].hint(self._agent(name), name)
            return {"cards": cards, "agent": name, "revision": self._revisions["play"]}

    def _agent(self, name: str) -> Agent:
        if name not in self._agents:
            self._agents[name] = load(name, secrets.randbits(32))
        return self._agents[name]

    def _commit(self, preferences: Preferences, sittings: dict[str, Sitting]) -> None:
        self.storage.save(dataclasses.asdict(preferences), sittings)
        self.preferences, self._sittings = preferences, sittings
        # After the save: if this fails or is killed, the next commit or start keeps the game instead.
        if sittings["play"].game.over:
            self.storage.keep(sittings["play"].name, sittings["play"].record(preferences.agents))

    def _resume(self) -> None:
        try:
            saved, sittings = self.storage.load()
            if isinstance(agents := saved.get("agents"), list):
                missing = dict.fromkeys(str(name) for name in agents if name not in self.choices)
                self._notices += [
                    f"{name} is not named on the command line, so expert takes its seat." for name in missing
                ]
                saved["agents"] = [name if name in self.choices else "expert" for name in agents]
            self.preferences, self._sittings = self.preferences.updated(saved, self.choices), sittings
        except NewerSaveError:
            raise
        except HeartsError as error:
            self._notices.append(f"The saved game could not be read. {error} It is kept as {self.storage.set_aside()}.")
