"""The table's data folder: the saved state, and a record of each finished game."""

import json
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pydantic

from hearts_agents.web.play.preferences import SEATS
from hearts_agents.web.play.table_game import PERSON, TableGame
from hearts_env.errors import HeartsError, brief, whole_number
from hearts_env.files import move, read_text, write_atomically
from hearts_env.records import Record, read_records, record_writer
from hearts_env.records.json_form import from_json, parse_json, to_json
from hearts_env.records.streams import MAX_LINE_LENGTH

FORMAT = "hearts-table"
VERSION = 1
MODES = ("play", "watch")
_GAME_NAME = re.compile(r"[\w-]{1,100}")
_Names = tuple[str, ...]
_PLAYED_BY = pydantic.TypeAdapter(tuple[_Names, _Names, _Names, _Names])


class NewerSaveError(HeartsError):
    """Saved by a later release, so it must be left as it is."""


class Storage:
    def __init__(self, folder: Path) -> None:
        self.saved, self.games = folder / "table.json", folder / "games"
        self.games.mkdir(parents=True, exist_ok=True)

    def save(self, preferences: dict[str, Any], watched: Sequence[str] | None, games: dict[str, TableGame]) -> None:
        """`watched` are the agents that were chosen to watch, if any were."""
        state: dict[str, Any] = {"format": FORMAT, "version": VERSION, "preferences": preferences, "watched": watched}
        for mode, table_game in games.items():
            record = to_json(table_game.record(preferences["agents"]))
            state[mode] = {"name": table_game.name, "seed": table_game.seed, "record": record}
            state[mode]["played_by"] = table_game.played_by
        write_atomically(self.saved, json.dumps(state) + "\n")

    def load(self) -> tuple[dict[str, Any], Any, dict[str, TableGame]]:
        state = parse_json(read_text(self.saved, MAX_LINE_LENGTH))
        if (
            not isinstance(state, dict)
            or state.get("format") != FORMAT
            or not isinstance(state.get("preferences"), dict)
        ):
            raise HeartsError("It is not a saved table.")
        if state.get("version") != VERSION:
            raise NewerSaveError(
                f"{self.saved} has version {brief(state.get('version'))}, and this release reads version {VERSION}. "
                "Upgrade hearts-env, or choose another --data folder."
            )
        return state["preferences"], state.get("watched"), {mode: _table_game(state.get(mode), mode) for mode in MODES}

    def set_aside(self) -> Path:
        return move(self.saved, self.saved.with_name(f"table-unreadable-{time.time_ns()}.json"))

    def keep(self, name: str, record: Record) -> None:
        path = self.games / f"{name}.jsonl"
        if not path.exists():
            with record_writer(path) as write:
                write(record)

    def finished(self, name: str) -> Record:
        records = list(read_records(self.games / f"{name}.jsonl")) if _GAME_NAME.fullmatch(name) else []
        if not records:
            raise HeartsError(f"There is no finished game {brief(name)}.")
        return records[0]

    def history(self) -> dict[str, Any]:
        """The person's finished games, newest first, with their statistics."""
        games, unreadable, points, moons = [], [], [], 0
        for path in sorted(self.games.glob("*.jsonl"), reverse=True):
            try:
                record = self.finished(path.stem)
            except HeartsError as error:
                unreadable.append(str(error))
                continue
            hands = record.hand_ends()
            scores = hands[-1].scores
            points += [hand.hand_points[PERSON] for hand in hands]
            moons += sum(hand.moon_shooter == PERSON for hand in hands)
            place = 1 + sum(score < scores[PERSON] for score in scores)
            tied = scores.count(scores[PERSON]) > 1
            games.append({"name": path.stem, "players": record.players, "scores": scores, "place": place, "tied": tied})
        return {
            "games": games,
            "wins": sum(game["place"] == 1 for game in games),
            "shared_wins": sum(game["place"] == 1 and game["tied"] for game in games),
            "points_per_hand": sum(points) / len(points) if points else None,
            "moons": moons,
            "unreadable": unreadable,
        }


def _table_game(saved: Any, mode: str) -> TableGame:
    if not isinstance(saved, dict) or not isinstance(saved.get("name"), str) or not _GAME_NAME.fullmatch(saved["name"]):
        raise HeartsError(f"Its {mode!r} game is missing or has no name.")
    record = from_json(saved.get("record"))
    if record.rules.players != SEATS:
        raise HeartsError(f"Its {mode!r} game is not for {SEATS} players.")
    table_game = TableGame.of_record(record, mode == "watch", whole_number("seed", saved.get("seed"), 0), saved["name"])
    played_by = saved.get("played_by", [[name] for name in record.players])  # the first release kept only the record
    try:
        table_game.played_by = _PLAYED_BY.validate_python(played_by)
    except pydantic.ValidationError:
        raise HeartsError(f"Its {mode!r} game must list the names that have played each seat.") from None
    return table_game
