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
    fields.direction(state)[()] = rules.direction_code(view.pass_direction)
    fields.scores(state, rules.players)[:] = checked_scores(view.scores, rules.players)
    fields.set_phase(state, passing)
    try:
        hand, passed, incoming, legal = map(card_set, (view.hand, view.passed, view.received, view.legal))
        played = _replay(state, view, rules)
    except HeartsError:
        raise
    except (TypeError, ValueError):
        raise _impossible("its cards must be lists of numbers, and its plays pairs of a seat and a card") from None
    if hand & played or legal & ~hand or passed & hand or (hand | passed | incoming) & ~rules.deck:
        raise _impossible("a card is in two places, or is not in the deck")
    own_plays = fields.played(state, rules.players).item(seat)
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
    fields.set_received(state, seat, incoming)
    fields.hands(state, rules.players)[seat], fields.passed(state, rules.players)[seat] = hand, passed
    if legal:
        _check_legal(state, seat, hand, legal, passing)
    if legal or (passing and 0 < passed.bit_count() < PASS_SIZE):
        fields.turn(state)[()] = seat
    elif not played:
        fields.turn(state)[()] = seat + 1  # some other seat, which `conceal` then settles
    fields.legal(state)[()] = legal
    conceal(state, seat)
    return state


def _check_legal(state: State, seat: int, hand: int, legal: int, passing: bool) -> None:
    on_turn = fields.seat_on_turn(state) == seat if fields.play_count(state) else passing or hand & opening_card(state)
    if not on_turn:
        raise _impossible("it has legal cards, but it is another seat's turn")
    if legal != (allowed := hand if passing else legal_plays(state, hand)):
        raise _impossible(f"the rules allow {card_names(cards_in(allowed))}, not {card_names(cards_in(legal))}")


def _replay(state: State, view: SeatView, rules: Rules) -> int:
    if not len(view.plays):
        return 0
    seats, cards = zip(*view.plays, strict=True)
    played = card_set(cards)
    fields.turn(state)[()] = whole_number("A seat", seats[0], 0, rules.players - 1)
    if (wrong := replay(state, bytes(seats), bytes(cards))) >= 0:
        raise _impossible(f"seat {brief(seats[wrong])} cannot have played {card_name(cards[wrong])} then")
    return played


def _impossible(cause: str) -> HeartsError:
    return HeartsError(f"This view is impossible: {cause}.")
