"""What an agent thinks of each decision in a record."""

from typing import Any

from hearts_agents.agent import Agent, BatchedAgent, checked_choice, remembers, seat_player, tell_hand_ended
from hearts_agents.loading import AgentLike, make_agent, name_of
from hearts_agents.search.monte_carlo import SearchBot
from hearts_env.game import Game
from hearts_env.records import HandRecord, Record
from hearts_env.rendering.text import shown_trick
from hearts_env.view import SeatView


def analyse(record: Record, agent: AgentLike, samples: int) -> dict[str, Any]:
    """The review page's data. The reviewer judges each decision from that seat's view alone."""
    loaded, name, judge = make_agent(agent, 0), name_of(agent), SearchBot(0, samples=samples)
    reviewers = [seat_player(loaded, name) for _ in record.players]
    hands: list[list[dict[str, Any]]] = [[]]
    for game, card in record.steps():
        step = _position(game)
        hands[-1].append(step)
        if card is None:
            hands.append([])
            for seat, reviewer in enumerate(reviewers) if remembers(loaded) and game.hand_over else ():
                tell_hand_ended(reviewer, game.view(seat), name)
        else:
            hand, reviewer = record.hands[game.hand_number], reviewers[game.turn]
            step["decision"] = _decision(game.view(), card, hand, reviewer, name, judge)
    return {
        "agent": name,
        "samples": samples,
        "rules": record.rules.describe(),
        "players": record.players,
        "hands": [
            {"direction": hand.pass_direction, "steps": steps}
            for hand, steps in zip(record.hands, hands[:-1], strict=True)
        ],
    }


def _position(game: Game) -> dict[str, Any]:
    view = game.view()
    return {
        "hands": game.hands,
        "passed": [game.view(seat).passed if view.passing else () for seat in range(game.rules.players)],
        "trick": shown_trick(view),
        "trick_is_over": not view.trick,
        "trick_number": len(view.plays) // game.rules.players + 1,
        "points": game.hand_points if game.hand_over else view.points,
        "scores": game.scores,
    }


def _decision(
    view: SeatView, played: int, hand: HandRecord, reviewer: Agent, name: str, judge: SearchBot
) -> dict[str, Any]:
    if isinstance(reviewer, BatchedAgent):
        shares = reviewer.probabilities(view)
    else:
        shares = {checked_choice(reviewer, view, name): 1.0}
    best, points = max(shares, key=shares.__getitem__), judge.expected_points(view)
    # The order within a pass means nothing, so a card that is passed later is no disagreement.
    agrees = best == played or (view.passing and best in hand.passes[view.seat])
    own_estimate = getattr(reviewer, "estimated_points", None)
    return {
        "seat": view.seat,
        "passing": view.passing,
        "played": played,
        "best": best,
        "cost": None if agrees else round(points[played] - points[best], 2),
        "estimate": round(own_estimate(view), 1) if own_estimate else None,
        "options": [
            {"card": card, "probability": round(shares.get(card, 0.0), 4), "points": round(points[card], 2)}
            for card in view.legal
        ],
    }
