"""A game as text."""

from typing import Protocol

from hearts_env.cards import card_name, card_names
from hearts_env.rules import Rules
from hearts_env.view import SeatView


class ShownGame(Protocol):
    """What is shown of a Game. Game shows itself through this package, so it cannot be imported here."""

    rules: Rules

    @property
    def hand_number(self) -> int: ...
    @property
    def hand_over(self) -> bool: ...
    @property
    def hand_points(self) -> tuple[int, ...]: ...
    @property
    def moon_shooter(self) -> int | None: ...
    @property
    def scores(self) -> tuple[int, ...]: ...
    def view(self, seat: int | None = None) -> SeatView: ...


def headline(game: ShownGame) -> str:
    view = game.view()
    if game.hand_over:
        stage = "finished" if game.moon_shooter is None else f"seat {game.moon_shooter} shot the moon"
    else:
        stage = "passing" if view.passing else f"trick {len(view.plays) // game.rules.players + 1}"
    return f"Hand {game.hand_number + 1} (pass: {view.pass_direction}), {stage}"


def shown_trick(view: SeatView) -> tuple[tuple[int, int], ...]:
    """The current trick, or the last one until somebody leads again."""
    return view.trick or view.plays[-view.rules.players :]


def seat_summary(game: ShownGame, seat: int) -> str:
    points = game.hand_points if game.hand_over else game.view(seat).points
    return f"seat {seat}  points {points[seat]:>3}  score {game.scores[seat]:>3}"


def as_text(game: ShownGame) -> str:
    lines = [headline(game)]
    for seat in range(game.rules.players):
        view = game.view(seat)
        passes = f"  passes {card_names(view.passed)}" if view.passing and view.passed else ""
        lines.append(
            f"{'>' if view.legal else ' '} {seat_summary(game, seat)}  {card_names(view.hand)}{passes}".rstrip()
        )
    view = game.view()
    if view.plays:
        plays = ", ".join(f"seat {seat} {card_name(card)}" for seat, card in shown_trick(view))
        lines.append(f"{'Trick' if view.trick else 'Last trick'}: {plays}")
    return "\n".join(lines)
