"""The table's data folder: the two tables, the games that wait to be resumed, and a record of each finished one."""

import contextlib
import json
import re
import time
from pathlib import Path
from typing import Any, NamedTuple

import pydantic

from hearts_agents.web.play.preferences import Preferences
from hearts_agents.web.play.table_game import TableGame
from hearts_env.errors import HeartsError, brief, whole_number
from hearts_env.files import move, read_text, remove, write_atomically
from hearts_env.records import Record, read_records, record_writer
from hearts_env.records.json_form import from_json, parse_json, to_json
from hearts_env.records.streams import MAX_LINE_LENGTH

FORMAT = "hearts-table"
VERSION = 2
MODES = ("play", "watch")
_GAME_NAME = re.compile(r"[\w-]{1,100}")
_PLAYED_BY = pydantic.TypeAdapter(tuple[tuple[str, ...], ...])


class Table(NamedTuple):
    preferences: Preferences
    game: TableGame

    def record(self) -> Record:
        return self.game.record(self.preferences.agents_for(self.game.game.rules.players))


class NewerSaveError(HeartsError):
    """Saved by a later release, so it must be left as it is."""


class Storage:
    def __init__(self, folder: Path) -> None:
        self.saved, self.games, self.put_off = folder / "table.json", folder / "games", folder / "unfinished"
        for made in (self.games, self.put_off):
            made.mkdir(parents=True, exist_ok=True)

    def save(self, tables: dict[str, Table]) -> None:
        _write(self.saved, tables)

    def load(self) -> dict[str, Table]:
        state = _read(self.saved)
        return {mode: _table(state.get(mode), mode) for mode in MODES}

    def set_aside(self) -> Path:
        return move(self.saved, self.saved.with_name(f"table-unreadable-{time.time_ns()}.json"))

    def put_away(self, table: Table) -> None:
        """Keep one of the person's games, unless they never made a move in it."""
        finished = self.games / f"{table.game.name}.jsonl"
        if not table.game.game.over and table.game.begun:
            _write(self.put_off / f"{table.game.name}.json", {"play": table})
        elif table.game.game.over and not finished.exists():
            with record_writer(finished) as write:
                write(table.record())

    def unfinished(self, name: object) -> Table:
        path = self._unfinished_path(name)
        if not path.exists():
            raise HeartsError(f"There is no unfinished game {brief(name)}.")
        try:
            table = _table(_read(path).get("play"), "play")
        except HeartsError as error:
            raise HeartsError(f"Cannot resume {path}. {error}") from None
        table.game.name = path.stem  # a copy of a file is another game
        return table

    def unfinished_names(self) -> list[str]:
        """Newest first."""
        return sorted((path.stem for path in self.put_off.glob("*.json")), reverse=True)

    def waiting(self) -> list[TableGame]:
        """The unfinished games that can be read, newest first."""
        games = []
        for name in self.unfinished_names():
            with contextlib.suppress(HeartsError):  # the history names these
                games.append(self.unfinished(name).game)
        return games

    def discard(self, name: object) -> None:
        remove(self._unfinished_path(name))

    def finished(self, name: str) -> Record:
        path = self.games / f"{name}.jsonl"
        records = list(read_records(path)) if _GAME_NAME.fullmatch(name) and path.exists() else []
        if not records:
            raise HeartsError(f"There is no finished game {brief(name)}.")
        return records[0]

    def finished_names(self) -> list[str]:
        """Newest first."""
        return sorted((path.stem for path in self.games.glob("*.jsonl")), reverse=True)

    def _unfinished_path(self, name: object) -> Path:
        if not isinstance(name, str) or not _GAME_NAME.fullmatch(name):
            raise HeartsError(f"{brief(name)} is not a game's name, which has only letters, digits and dashes.")
        return self.put_off / f"{name}.json"


def _write(path: Path, tables: dict[str, Table]) -> None:
    state: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    for mode, table in tables.items():
        state[mode] = {
            "name": table.game.name,
            "seed": table.game.seed,
            "preferences": table.preferences.to_dict(),
            "played_by": table.game.played_by,
            "record": to_json(table.record()),
        }
    write_atomically(path, json.dumps(state) + "\n")


def _read(path: Path) -> dict[str, Any]:
    state = parse_json(read_text(path, MAX_LINE_LENGTH))
    if not isinstance(state, dict) or state.get("format") != FORMAT:
        raise HeartsError("It is not a saved table.")
    if whole_number("Its version", state.get("version"), 1) > VERSION:
        raise NewerSaveError(
            f"{path} has version {brief(state.get('version'))}, and this release reads up to version {VERSION}. "
            "Upgrade hearts-env, or choose another --data folder."
        )
    return _from_version_1(state) if state["version"] == 1 else state


def _from_version_1(state: dict[str, Any]) -> dict[str, Any]:
    """Its two tables shared their preferences, except for the agents in "watched"."""
    shared = state.get("preferences")
    watched = shared | {"agents": state["watched"]} if isinstance(shared, dict) and state.get("watched") else shared
    tables = zip(MODES, (shared, watched), strict=True)
    return {mode: state[mode] | {"preferences": own} for mode, own in tables if isinstance(state.get(mode), dict)}


def _table(saved: Any, mode: str) -> Table:
    """The agents that it names are only text here. The room decides which of them may play."""
    if not isinstance(saved, dict) or not isinstance(saved.get("name"), str) or not _GAME_NAME.fullmatch(saved["name"]):
        raise HeartsError(f"Its {mode!r} game is missing or has no name.")
    record, preferences = from_json(saved.get("record")), saved.get("preferences")
    table_game = TableGame.of_record(record, mode == "watch", whole_number("seed", saved.get("seed"), 0), saved["name"])
    try:  # early files of version 1 have the names only in the record
        table_game.played_by = _PLAYED_BY.validate_python(saved.get("played_by", [[name] for name in record.players]))
    except pydantic.ValidationError:
        table_game.played_by = ()
    if len(table_game.played_by) != record.rules.players:
        raise HeartsError(f"Its {mode!r} game must list the names that have played each seat.")
    named = preferences.get("agents") if isinstance(preferences, dict) else None
    names = [name for name in named if isinstance(name, str)] if isinstance(named, list) else []
    return Table(Preferences().updated(preferences, names), table_game)
