"""The two tables: the person's and the watched one. Every change is saved before it counts."""

import dataclasses
import secrets
import threading
import warnings
from collections.abc import Sequence
from typing import Any

from hearts_agents.verdicts import short_recommendation
from hearts_agents.web.play.display import displayed
from hearts_agents.web.play.players import Players
from hearts_agents.web.play.preferences import PLAYER_COUNTS, SPEEDS, TARGETS, Preferences, described
from hearts_agents.web.play.storage import MODES, NewerSaveError, Storage, Table
from hearts_agents.web.play.table_game import PERSON, TableGame
from hearts_agents.web.roster import STAND_IN, Roster
from hearts_env.errors import HeartsError, one_of
from hearts_env.rules import PRESETS, as_rules

_MOVES = ("play", "advance", "next_hand")
_ACTIONS = (*_MOVES, "undo", "replay_hand", "new_game", "resume", "preferences")


class StaleError(HeartsError):
    """The request was made for an earlier state: a double click, or another tab."""


class Room:
    def __init__(self, storage: Storage, extra_agents: Sequence[str] = (), rules: str | None = None) -> None:
        """It opens on the saved game, unless `rules` or a network's number of players ask for another table."""
        self.storage, self.roster = storage, Roster(extra_agents)
        self._players = {mode: Players() for mode in MODES}
        self._lock = threading.RLock()
        self._notices: list[str] = []
        self._dismissed: set[str] = set()
        self._revisions = {mode: secrets.token_hex(8) for mode in MODES}  # new ones also outdate tabs of an old server
        self._tables = self._saved_tables() or _new_tables(extra_agents)
        try:
            changes = self._table_asked_for(rules, extra_agents)
            self._commit(self._opened_with(changes) if changes else self._tables)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.roster.close()

    def state(self, mode: str) -> dict[str, Any]:
        with self._lock:
            preferences, table_game = self._tables[mode]
            coming = preferences.rules
            return displayed(table_game) | {
                "revision": self._revisions[mode],
                "agents": self._seated(self._tables[mode]),
                "preferences": preferences.to_dict(),
                "next_game": {"players": coming.players, "rules": described(coming), "target": coming.target_score},
                "choices": {
                    "players": PLAYER_COUNTS,
                    "rules": list(dict.fromkeys([*PRESETS, described(coming)])),
                    "target": sorted({*TARGETS, coming.target_score}),
                    "speed": SPEEDS,
                    "agents": self.roster.choices,
                },
                "notices": [notice for notice in self._notices if notice not in self._dismissed],
            }

    def act(self, mode: str, action: str, request: dict[str, Any]) -> dict[str, Any]:
        """Do it on a copy, so that a refusal or a failed save changes nothing."""
        with self._lock:
            one_of("action", action, _ACTIONS)
            if request.get("revision") != self._revisions[mode]:
                raise StaleError("The game had already moved on.")
            before = self._tables[mode].game
            if action in ("new_game", "preferences"):
                self._notices.clear()
            table = self._after(mode, action, request)
            self._commit(self._tables | {mode: table})
            self._revisions[mode] = secrets.token_hex(8)
            if action in ("undo", "replay_hand") or table.game.name != before.name:
                self._players[mode] = Players()
            elif action in _MOVES and table.game.game.hand_over:
                self._players[mode].end_hand(table.game.game)
            return self.state(mode)

    def adviser(self, players: int) -> str:
        return self.roster.able(self._tables["play"].preferences.agents[PERSON], players)

    def hint(self) -> dict[str, Any]:
        """The same analysis as in the review and on the advice page."""
        with self._lock:
            table_game, revision = self._tables["play"].game, self._revisions["play"]
            if not table_game.persons_turn:
                raise HeartsError("Hints are for your turn.")
            name = self.adviser(table_game.game.rules.players)
        advice = self.roster.advise(name, table_game.game.view())  # the person may move while it thinks
        with self._lock:
            self._notify(name, [advice.warning] if advice.warning else [])
        return {"cards": list(advice.best.cards), "text": short_recommendation(advice), "revision": revision}

    def dismiss(self, notice: object) -> None:
        with self._lock:
            self._dismissed.update(shown for shown in self._notices if shown == notice)

    def _after(self, mode: str, action: str, request: dict[str, Any]) -> Table:
        preferences, table_game = table = Table(self._tables[mode].preferences, self._tables[mode].game.copy())
        if action in ("new_game", "preferences"):
            preferences = preferences.updated(request.get("preferences", {}), self.roster.choices)
            if action == "new_game":
                return Table(preferences, TableGame(preferences.rules, table_game.watching))
            return Table(preferences, table_game.with_rules_if_unbegun(preferences.rules))
        if action == "resume":
            if table_game.watching:
                raise HeartsError("Go back to your own table to resume a game.")
            return self._resumed(request.get("game"), preferences)
        if action == "play":
            table_game.play(request.get("cards"))
        elif action == "advance":
            self._advance(table, self._players[mode])
        else:
            getattr(table_game, action)()
        return table

    def _advance(self, table: Table, players: Players) -> None:
        seat = table.game.game.turn
        name = self._seated(table)[seat]
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as raised:
            table.game.advance(players.at(table.game, seat, self.roster.agent(name)), name)
        self._notify(name, [warning.message for warning in raised or () if warning.category is UserWarning])

    def _seated(self, table: Table) -> list[str]:
        players = table.game.game.rules.players
        chosen = table.preferences.agents_for(players)
        for name in filter(lambda name: self.roster.refusal(name, players), chosen):
            self._notify(name, [f"It cannot play with {players} players, so {STAND_IN} takes its place."])
        return [self.roster.able(name, players) for name in chosen]

    def _notify(self, name: str, messages: Sequence[object]) -> None:
        self._notices = list(dict.fromkeys([*self._notices, *(f"{name}: {message}" for message in messages)]))

    def _commit(self, tables: dict[str, Table]) -> None:
        """In this order, a kill or a full disk at any step leaves each game in at least one file."""
        left, (preferences, played) = self._tables["play"], tables["play"]
        if left.game.name != played.name:
            self.storage.put_away(left)
        self.storage.save(tables)
        self._tables = tables
        self.storage.discard(played.name)
        if played.game.over:
            self.storage.put_away(Table(preferences, played))

    def _saved_tables(self) -> dict[str, Table] | None:
        try:
            saved = self.storage.load() if self.storage.saved.exists() else {}
        except NewerSaveError:
            raise
        except HeartsError as error:
            self._notices.append(f"The saved game could not be read. {error} It is kept as {self.storage.set_aside()}.")
            return None
        return {mode: Table(self._trusted(table.preferences), table.game) for mode, table in saved.items()}

    def _trusted(self, saved: Preferences) -> Preferences:
        """A file may name any agent, but only the command line may bring one in."""
        for name in (name for name in saved.agents if name not in self.roster.choices):
            self._notify(name, [f"It is not named on the command line, so {STAND_IN} takes its seat."])
        agents = tuple(name if name in self.roster.choices else STAND_IN for name in saved.agents)
        return dataclasses.replace(saved, agents=agents)

    def _resumed(self, name: object, preferences: Preferences) -> Table:
        """A game comes back with its own rules and opponents."""
        saved, table_game = self.storage.unfinished(name)
        agents = (preferences.agents[PERSON], *saved.agents[1:])
        return Table(self._trusted(Preferences(table_game.game.rules, preferences.speed, agents)), table_game)

    def _table_asked_for(self, rules: str | None, agents: Sequence[str]) -> dict[str, Any]:
        """As changes to the preferences. Refuses agents that cannot play there."""
        usual = as_rules(rules).players if rules else self._tables["play"].game.game.rules.players
        for players in [usual] if rules else dict.fromkeys([usual, *PLAYER_COUNTS]):
            if not any(self.roster.refusal(name, players) for name in agents):
                return (
                    {"rules": rules, "players": players} if rules else {"players": players} if players != usual else {}
                )
        raise HeartsError(next(filter(None, (self.roster.refusal(name, usual) for name in agents))))

    def _opened_with(self, changes: dict[str, Any]) -> dict[str, Table]:
        """The person gets their latest unfinished game under those rules, or else a new one."""
        played, watched = (self._tables[mode] for mode in MODES)
        own, watching = (table.preferences.updated(changes, self.roster.choices) for table in (played, watched))
        if played.game.game.rules == own.rules:
            table = Table(own, played.game)
        else:
            waiting = [game.name for game in self.storage.waiting() if game.game.rules == own.rules]
            table = self._resumed(waiting[0], own) if waiting else Table(own, TableGame(own.rules, watching=False))
        return {"play": table, "watch": Table(watching, watched.game.with_rules_if_unbegun(watching.rules))}


def _new_tables(extra_agents: Sequence[str]) -> dict[str, Table]:
    """On first use, the agents from the command line are the opponents."""
    preferences = Preferences()
    if extra_agents:
        opponents = [extra_agents[seat % len(extra_agents)] for seat in range(max(3, min(4, len(extra_agents))))]
        preferences = Preferences(agents=(preferences.agents[PERSON], *opponents))
    return {mode: Table(preferences, TableGame(preferences.rules, mode == "watch")) for mode in MODES}
