"""What the browser is told about a sitting. While a person plays, every card in it comes from their SeatView."""

from typing import Any

from hearts_agents.table.sitting import PERSON, Sitting
from hearts_env.illegal import why_illegal


def displayed(sitting: Sitting) -> dict[str, Any]:
    game, view = sitting.game, sitting.game.view(PERSON)
    players, finished_plays = game.rules.players, len(view.plays) - len(view.trick)
    last_trick = view.plays[max(0, finished_plays - players) : finished_plays]
    legal = view.legal if sitting.persons_turn else ()
    return {
        "game": sitting.name,
        "rules": game.rules.describe().partition(":")[0],
        "target": game.rules.target_score,
        "hand_number": game.hand_number + 1,
        "dealer": game.dealer,
        "pass_direction": view.pass_direction,
        "passing": view.passing,
        "turn": None if game.hand_over else game.turn,
        "your_turn": sitting.persons_turn,
        "hands": game.hands if sitting.watching else [view.hand, *[None] * (players - 1)],
        "hand_sizes": [len(hand) for hand in game.hands],
        "legal": legal,
        "reasons": {card: why_illegal(view, card) for card in view.hand if legal and card not in legal},
        "received": view.received,
        "plays_made": len(view.plays),
        "trick": view.trick,
        "last_trick": {"plays": last_trick, "winner": view.trick[0][0] if view.trick else game.turn}
        if last_trick
        else None,
        "points": view.points,
        "scores": game.scores,
        "sheet": [
            {"points": hand.hand_points, "moon": hand.moon_shooter, "pass_direction": hand.pass_direction}
            for hand in (*sitting.earlier_hands, game)
            if hand.hand_over
        ],
        "hand_over": game.hand_over,
        "game_over": game.over,
        "winners": game.winners,
        "can_undo": sitting.can_undo,
    }
