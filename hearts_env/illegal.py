"""Words for why the engine refuses a card."""

from hearts_env.cards import CARDS, HEARTS, QUEEN_OF_SPADES, RANKS, SUIT_NAMES, card_name, card_names, cards_in
from hearts_env.errors import HeartsError, IllegalMoveError
from hearts_env.view import SeatView


def why_illegal(view: SeatView, card: int) -> str:
    """The rule that forbids `card`, which is not in `view.legal`."""
    if not view.legal:
        return "it is not this seat's turn"
    if card not in view.hand:
        return "it has already been passed" if card in view.passed else "it is not in the hand"
    if not view.plays:
        opening = "a club" if view.rules.open_with_any_club else card_name(cards_in(view.rules.deck)[0])
        return f"the first trick must open with {opening}"
    if not view.trick:
        waiting = "hearts" if card // RANKS == HEARTS else card_name(QUEEN_OF_SPADES)
        return f"{waiting} cannot be led until hearts are broken"
    led = view.trick[0][1] // RANKS
    if any(held // RANKS == led for held in view.hand):
        return f"you must follow suit ({SUIT_NAMES[led]} were led)"
    return "point cards cannot be played on the first trick"


def illegal_move(view: SeatView, card: int, where: str = "") -> IllegalMoveError:
    verb = "pass" if view.passing else "play"
    return IllegalMoveError(
        f"Seat {view.seat}{where} cannot {verb} {card_name(card)} (action {card}): {why_illegal(view, card)}. "
        f"Legal cards: {card_names(view.legal) or 'none'} (actions {list(view.legal)})."
    )


def refusal(view: SeatView, action: int, where: str) -> HeartsError:
    """For any number that is not one of `view.legal`."""
    if 0 <= action < CARDS:
        return illegal_move(view, action, where)
    return HeartsError(f"Action {action}{where} is not a card: a card is a whole number from 0 to 51.")
