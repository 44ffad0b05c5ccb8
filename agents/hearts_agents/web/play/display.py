"""What the browser is told about a game. While a person plays, every card in it comes from their SeatView."""

from typing import Any

from hearts_agents.web.play.preferences import described
from hearts_agents.web.play.table_game import PERSON, TableGame, seat_names
from hearts_env.illegal import why_illegal


def displayed(table_game: TableGame) -> dict[str, Any]:
    game, view = table_game.game, table_game.game.view(PERSON)
    players, finished_plays = game.rules.players, len(view.plays) - len(view.trick)
    last_trick = view.plays[max(0, finished_plays - players) : finished_plays]
    legal = view.legal if table_game.persons_turn else ()
    return {
        "game": table_game.name,
        "rules": described(game.rules),
        "names": seat_names(players, table_game.watching),
        "begun": table_game.begun,
        "target": game.rules.target_score,
        "hand_number": game.hand_number + 1,
        "dealer": game.dealer,
        "pass_direction": view.pass_direction,
        "passing": view.passing,
        "turn": None if game.hand_over else game.turn,
        "your_turn": table_game.persons_turn,
        "hands": game.hands if table_game.watching else [view.hand, *[None] * (players - 1)],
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
            for hand in (*table_game.earlier_hands, game)
            if hand.hand_over
        ],
        "hand_over": game.hand_over,
        "game_over": game.over,
        "winners": game.winners,
        "can_undo": table_game.can_undo,
    }
