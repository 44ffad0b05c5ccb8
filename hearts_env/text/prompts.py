"""What a language model is asked. A model's score depends on every word, so other words need another version."""

from hearts_env.errors import HeartsError, brief
from hearts_env.rules import PASS_SIZE
from hearts_env.view import SeatView

PROMPT_VERSION = "v1"
"""The version of the words of `prompt`. They never change within a version."""


def cards_due(view: SeatView) -> int:
    """How many cards one reply may choose."""
    return PASS_SIZE - len(view.passed) if view.passing else 1


def prompt(view: SeatView) -> str:
    """The rules, an empty line, what the seat knows, and on its turn the legal cards and how to answer."""
    if not isinstance(view, SeatView):
        raise HeartsError(f"A prompt is made from a SeatView, such as game.view(), not from {brief(view)}.")
    if not view.legal:
        return view.describe()
    # No example names a card, since small models would copy it.
    lines = [view.describe(), 'You may think first. End your reply with "Answer:" and one of the legal cards.']
    if (due := cards_due(view)) > 1:
        lines.append(f"You may also answer with all {due} cards that you still have to pass.")
    return "\n".join(lines)
