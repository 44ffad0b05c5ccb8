"""A game as a picture: one row per seat, with its hand and its card in the trick."""

import functools
import io
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from hearts_env.cards import DIAMONDS, HEARTS, RANK_NAMES, RANKS, SUIT_SYMBOLS
from hearts_env.rendering.text import ShownGame, headline, seat_summary, shown_trick

_FELT, _CHALK, _GOLD, _RED, _BLACK, _FACE, _DIMMED = (
    "#17603a",
    "#eef5ef",
    "#ffd65c",
    "#c2182b",
    "#1b1b1f",
    "#ffffff",
    "#b9c4bc",
)
_CARD_WIDTH, _CARD_HEIGHT, _CARD_STEP, _ROW_HEIGHT, _MARGIN, _TOP = 38, 54, 41, 88, 16, 48


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    # Matplotlib ships this font, which has the suit symbols on every system.
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)


def _draw_card(draw: ImageDraw.ImageDraw, left: int, top: int, card: int, face: str) -> None:
    suit, rank = divmod(card, RANKS)
    ink, middle = _RED if suit in (DIAMONDS, HEARTS) else _BLACK, left + _CARD_WIDTH // 2
    draw.rounded_rectangle((left, top, left + _CARD_WIDTH, top + _CARD_HEIGHT), 5, face, _BLACK)
    draw.text((middle, top + 15), RANK_NAMES[rank], ink, _font(18), "mm")
    draw.text((middle, top + 38), SUIT_SYMBOLS[suit], ink, _font(24), "mm")


def as_image(game: ShownGame) -> Image.Image:
    trick_left = _MARGIN + _CARD_STEP * (game.rules.hand_size + 1)
    image = Image.new("RGB", (trick_left + _CARD_WIDTH + 3 * _MARGIN, _TOP + _ROW_HEIGHT * game.rules.players), _FELT)
    draw = ImageDraw.Draw(image)
    draw.text((_MARGIN, 12), headline(game), _CHALK, _font(18))
    on_turn = game.view()
    trick = dict(shown_trick(on_turn))
    if trick:
        draw.text(
            (trick_left + _CARD_WIDTH // 2, _TOP), "trick" if on_turn.trick else "last trick", _CHALK, _font(13), "ma"
        )
    for seat in range(game.rules.players):
        view, top = game.view(seat), _TOP + _ROW_HEIGHT * seat
        draw.text((_MARGIN, top), seat_summary(game, seat), _GOLD if view.legal else _CHALK, _font(13))
        outgoing = view.passed if view.passing else ()
        for place, card in enumerate(view.hand + outgoing):
            face = _GOLD if card in outgoing else _DIMMED if view.legal and card not in view.legal else _FACE
            _draw_card(draw, _MARGIN + _CARD_STEP * place, top + 20, card, face)
        if seat in trick:
            _draw_card(draw, trick_left, top + 20, trick[seat], _FACE)
    return image


def as_png(game: ShownGame) -> bytes:
    png = io.BytesIO()
    as_image(game).save(png, "PNG")
    return png.getvalue()
