"""Converting between a SeatView and the engine's state."""

from hearts_env.cards import card_name, card_names, card_set, cards_in
from hearts_env.deals import checked_scores
from hearts_env.engine import fields
from hearts_env.engine.hidden import conceal
from hearts_env.engine.moves import legal_plays, opening_card, received, replay
from hearts_env.engine.scoring import trick_points
from hearts_env.engine.state import State, new_state
from hearts_env.errors import HeartsError, brief, switch, whole_number
from hearts_env.rules import DIRECTIONS, PASS_SIZE, Rules, as_rules
from hearts_env.view import SeatView


def view_of(state: State, rules: Rules, seat: int) -> SeatView:
    players = rules.players
    player = {card: by for by, cards in enumerate(fields.played(state, players).tolist()) for card in cards_in(cards)}
    return SeatView(
        rules=rules,
        seat=seat,
        passing=bool(fields.passing(state)),
        pass_direction=DIRECTIONS[fields.direction(state)],
        hand=cards_in(fields.hands(state, players).item(seat)),
        legal=cards_in(fields.legal_set(state)) if fields.seat_on_turn(state) == seat else (),
        passed=cards_in(fields.passed(state, players).item(seat)),
        received=cards_in(received(state, seat)),
        plays=tuple([(player[card], card) for card in fields.cards_played(state)]),
        points=tuple([trick_points(state, taken) for taken in fields.taken(state, players).tolist()]),
        scores=tuple(fields.scores(state, players).tolist()),
    )


def state_of(view: SeatView) -> State:
    """The concealed state that `view` describes. Anyone can build a SeatView, so it is checked on the way."""
    if not isinstance(view, SeatView):
        raise HeartsError(f"{brief(view)} is not a SeatView.")
    rules = as_rules(view.rules)
    seat, passing = whole_number("seat", view.seat, 0, rules.players - 1), switch("passing", view.passing)
    state = new_state(rules)
    direction = rules.direction_code(view.pass_direction)
    fields.scores(state, rules.players)[:] = checked_scores(view.scores, rules.players)
    try:
        hand, passed, incoming, legal = map(card_set, (view.hand, view.passed, view.received, view.legal))
        leader = whole_number("A seat", view.plays[0][0], 0, rules.players - 1) if len(view.plays) else 0
        fields.set_stage(state, direction, passing, leader)
        played = _replay(state, view)
    except HeartsError:
        raise
    except (TypeError, ValueError, LookupError):
        raise _impossible("its cards must be lists of numbers, and its plays pairs of a seat and a card") from None
    if hand & played or legal & ~hand or passed & hand or (hand | passed | incoming) & ~rules.deck:
        raise _impossible("a card is in two places, or is not in the deck")
    own_plays = fields.played_by(state, seat)
    dealt = hand | own_plays | (passed if passing else 0)
    if dealt.bit_count() != rules.hand_size or incoming & ~dealt:
        raise _impossible(f"its cards do not add up to a hand of {rules.hand_size}")
    exchanged = 0 if view.pass_direction == "hold" else PASS_SIZE
    if passing:
        chosen = passed.bit_count()
        fits = exchanged and not played and not incoming and chosen + bool(legal) <= PASS_SIZE
        fits = fits and (seat + 1 < rules.players or chosen < PASS_SIZE)
    else:
        fits = passed.bit_count() == incoming.bit_count() == exchanged and not passed & own_plays
    if not fits:
        raise _impossible("its passed and received cards do not fit the pass direction")
    if legal:
        _check_legal(state, seat, hand, legal, passing, bool(played))
    if not played:
        # If it is not this seat's turn, `conceal` settles whose it is.
        on_turn = legal or (passing and 0 < passed.bit_count() < PASS_SIZE)
        fields.set_stage(state, direction, passing, seat if on_turn else seat + 1)
    fields.set_own_cards(state, seat, hand, passed, incoming, legal)
    conceal(state, seat)
    return state


def _check_legal(state: State, seat: int, hand: int, legal: int, passing: bool, begun: bool) -> None:
    on_turn = fields.seat_on_turn(state) == seat if begun else passing or hand & opening_card(state)
    if not on_turn:
        raise _impossible("it has legal cards, but it is another seat's turn")
    if legal != (allowed := hand if passing else legal_plays(state, hand)):
        raise _impossible(f"the rules allow {card_names(cards_in(allowed))}, not {card_names(cards_in(legal))}")


def _replay(state: State, view: SeatView) -> int:
    if not len(view.plays):
        return 0
    seats, cards = zip(*view.plays, strict=True)
    played = card_set(cards)
    if (wrong := replay(state, bytes(seats), bytes(cards))) >= 0:
        raise _impossible(f"seat {brief(seats[wrong])} cannot have played {card_name(cards[wrong])} then")
    return played


def _impossible(cause: str) -> HeartsError:
    return HeartsError(f"This view is impossible: {cause}.")
