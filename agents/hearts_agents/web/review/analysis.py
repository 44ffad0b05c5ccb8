"""What an agent thinks of each decision in a record."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from hearts_agents.advice import Adviser, Choice
from hearts_agents.loading import AgentLike
from hearts_agents.verdicts import difference, moon_reward, option_of, verdict
from hearts_agents.web.seats import distinct_names
from hearts_env.game import Game
from hearts_env.records import Record
from hearts_env.rendering.text import shown_trick
from hearts_env.rules import PASS_SIZE


def analyse(
    record: Record,
    agent: AgentLike,
    samples: int | None,
    names: Sequence[str] | None = None,
    on_progress: Callable[[float], None] | None = None,
    only: int | None = None,
) -> dict[str, Any]:
    """The review page's data. The reviewer judges each decision from that seat's view alone, and a pass is one.

    `only` is the one seat to judge.
    """
    names = list(names or distinct_names(record.players))
    with contextlib.closing(Adviser(agent, samples)) as adviser:
        hands = _hands(record, adviser, names, on_progress, only)
    return {
        "agent": adviser.version,
        "samples": adviser.samples,
        "rules": record.rules.describe(),
        "warning": adviser.warning(record.rules),
        "players": record.players,
        "names": names,
        "only": only,
        "hands": hands,
    }


def _hands(
    record: Record,
    adviser: Adviser,
    names: Sequence[str],
    on_progress: Callable[[float], None] | None,
    only: int | None,
) -> list[dict[str, Any]]:
    total, done = sum(len(hand.moves) for hand in record.hands), 0
    hands: list[dict[str, Any]] = [{"direction": hand.pass_direction, "steps": []} for hand in record.hands]
    for game, card in record.steps():
        steps, view = hands[game.hand_number]["steps"], game.view()
        if card is None:
            steps.append(_position(game) | {"ending": _ending(game, names)})
            continue
        played = record.hands[game.hand_number].passes[view.seat] if view.passing else (card,)
        if not view.passing or (not view.passed and len(played) == PASS_SIZE):
            decision = _decision(game, played, adviser if only in (None, view.seat) else None)
            steps.append(_position(game) | {"decision": decision, "moves_before": done})
        done += 1
        if on_progress:
            on_progress(done / total)
    return hands


def _position(game: Game) -> dict[str, Any]:
    view, views = game.view(), [game.view(seat) for seat in range(game.rules.players)]
    return {
        "hands": game.hands,
        "passed": [own.passed if view.passing else () for own in views],
        "received": [own.received for own in views],
        "trick": shown_trick(view),
        "trick_is_over": not view.trick,
        "trick_number": len(view.plays) // game.rules.players + 1,
        "points": game.hand_points if game.hand_over else view.points,
        "scores": game.scores,
    }


def _ending(game: Game, names: Sequence[str]) -> str:
    if not game.hand_over:
        return "The record stops here."
    points = "Points: " + ", ".join(f"{name} {points}" for name, points in zip(names, game.hand_points, strict=True))
    if game.moon_shooter is None:
        return f"{points}."
    return (
        f"{names[game.moon_shooter]} shot the moon. Taking points was right, because whoever takes them all "
        f"{moon_reward(game.rules)}. {points}."
    )


def _decision(game: Game, played: Choice, adviser: Adviser | None) -> dict[str, Any]:
    view = game.view()
    decision = {"seat": view.seat, "passing": view.passing, "legal": view.legal, "cards": sorted(played)}
    decision |= {"played": played[0], "best": played[0], "cost": None}
    if adviser is None or len(view.legal) == 1:
        return decision | {"verdict": "There was no choice." if adviser else "", "options": [], "mistake": None}
    advice = adviser.advise(view, played if view.passing else ())
    option = option_of(advice, played)
    wrong, right = difference(option, advice.best)
    rows = [
        row | {"card": tried.card, "cards": tried.cards, "played": tried is option}
        for tried, row in zip(advice.options, advice.to_dict()["options"], strict=True)
    ]
    return decision | {
        "verdict": verdict(advice, played, game.rules),
        "best": advice.best.card,
        "cost": option.cost if option.is_mistake else None,
        "options": rows,
        "game_at_stake": advice.game_at_stake,
        "mistake": {"cost": option.cost, "wrong": wrong, "right": right} if option.is_mistake else None,
    }
