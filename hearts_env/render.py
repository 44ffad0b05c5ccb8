"""A table as text, and the choice between render modes."""

import warnings

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import card_name, card_names
from hearts_env.errors import one_of
from hearts_env.game import Game
from hearts_env.view import SeatView

RENDER_MODES = ("ansi", "human", "rgb_array")


class Renderer:
    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)

    def __call__(self, game: Game) -> str | NDArray[np.uint8] | None:
        if self.mode == "rgb_array":
            from hearts_env.picture import as_image

            return np.array(as_image(game))
        if self.mode == "ansi":
            return as_text(game)
        if self.mode == "human":
            print(as_text(game), end="\n\n")
        else:
            warnings.warn("render() shows nothing without a render_mode.", stacklevel=3)
        return None


def headline(game: Game) -> str:
    view = game.view()
    if game.hand_over:
        stage = "finished" if game.moon_shooter is None else f"seat {game.moon_shooter} shot the moon"
    else:
        stage = "passing" if view.passing else f"trick {len(view.plays) // game.rules.players + 1}"
    return f"Hand {game.hand_number + 1} (pass: {view.pass_direction}), {stage}"


def shown_trick(view: SeatView) -> tuple[tuple[int, int], ...]:
    """The current trick, or the last one until somebody leads again."""
    return view.trick or view.plays[-view.rules.players :]


def seat_summary(game: Game, seat: int) -> str:
    points = game.hand_points if game.hand_over else game.view(seat).points
    return f"seat {seat}  points {points[seat]:>3}  score {game.scores[seat]:>3}"


def as_text(game: Game) -> str:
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


def describe_view(view: SeatView) -> str:
    """A position in a few lines, with nothing hidden in it."""
    plays = " ".join(f"{seat}:{card_name(card)}" for seat, card in view.plays)
    return "\n".join(
        [
            f"seat {view.seat}, {'passing' if view.passing else 'playing'}, pass direction {view.pass_direction}",
            f"hand: {card_names(view.hand)}",
            f"legal: {card_names(view.legal)}",
            f"passed: {card_names(view.passed) or 'nothing'}; received: {card_names(view.received) or 'nothing'}",
            f"plays: {plays or 'none'}",
            f"points: {list(view.points)}; scores: {list(view.scores)}",
        ]
    )
