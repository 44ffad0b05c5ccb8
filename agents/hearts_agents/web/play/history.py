"""The person's games, finished and unfinished, with their statistics."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from hearts_agents.web.play.preferences import described
from hearts_agents.web.play.storage import Storage
from hearts_agents.web.play.table_game import PERSON, seat_names
from hearts_env.errors import HeartsError
from hearts_env.records import Record


def history(storage: Storage) -> dict[str, Any]:
    """Newest first. The statistics are kept apart by the number of players, who share the same 26 points."""
    unreadable: list[str] = []

    def summaries(names: Iterable[str], read: Callable[[str], Record]) -> Iterator[dict[str, Any]]:
        for name in names:
            try:
                yield _summary(name, read(name))
            except HeartsError as error:
                unreadable.append(str(error))

    games = list(summaries(storage.finished_names(), storage.finished))
    unfinished = list(summaries(storage.unfinished_names(), lambda name: storage.unfinished(name).record()))
    counts = sorted({len(game["scores"]) for game in games})
    statistics = [_statistics([game for game in games if len(game["scores"]) == count]) for count in counts]
    return {"games": games, "unfinished": unfinished, "statistics": statistics, "unreadable": unreadable}


def _summary(name: str, record: Record) -> dict[str, Any]:
    hands = record.hand_ends()
    scores = hands[-1].scores
    return {
        "name": name,
        "rules": described(record.rules),
        "target": record.rules.target_score,
        "names": seat_names(record.rules.players, watching=False),
        "players": record.players,
        "scores": scores,
        "place": 1 + sum(score < scores[PERSON] for score in scores),
        "tied": scores.count(scores[PERSON]) > 1,
        "hands": len(hands),
        "points": sum(hand.hand_points[PERSON] for hand in hands),
        "moons": sum(hand.moon_shooter == PERSON for hand in hands),
    }


def _statistics(games: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "players": len(games[0]["scores"]),
        "games": len(games),
        "wins": sum(game["place"] == 1 and not game["tied"] for game in games),
        "shared_wins": sum(game["place"] == 1 and game["tied"] for game in games),
        "points_per_hand": sum(game["points"] for game in games) / sum(game["hands"] for game in games),
        "moons": sum(game["moons"] for game in games),
    }
