"""A SeatView from what a player at a real table knows, with a reason for whatever is impossible."""

import dataclasses
from collections.abc import Iterable, Sequence

from hearts_env.cards import RANKS, card_name, card_set, cards_in, parse_cards
from hearts_env.deals import checked_scores
from hearts_env.engine import fields
from hearts_env.engine.moves import legal_plays, play_card
from hearts_env.engine.scoring import trick_points
from hearts_env.engine.state import new_state
from hearts_env.errors import HeartsError, whole_number
from hearts_env.game_batch import GameBatch
from hearts_env.illegal import why_illegal
from hearts_env.rules import PASS_SIZE, PASS_STEPS, Rules, RulesLike, as_rules
from hearts_env.view import SeatView

Typed = str | Iterable[int | str]
Plays = tuple[tuple[int, int], ...]


def position(
    hand: Typed,
    plays: Typed | None = None,
    *,
    seat: int = 0,
    leader: int | None = None,
    passed: Typed | None = None,
    received: Typed | None = None,
    pass_direction: str | None = None,
    scores: Sequence[int] | None = None,
    rules: RulesLike = "standard",
) -> SeatView:
    """The SeatView of a position that you type in. An impossible one raises an error that names the card.

    Cards are numbers, or names such as "QS 10h 2♣". With no plays and nothing received, the seat is passing; to lead
    the first card instead, give pass_direction="hold".

    Args:
        hand: The cards that the seat holds now.
        plays: All cards played in this hand, in order from the first lead.
        seat: Whose view it is.
        leader: The seat that led the first trick. By default it is the one that puts `seat` on turn now.
        passed: The cards that the seat passed, or has chosen so far.
        received: The cards that it was passed.
        pass_direction: During play, leaving out the pass treats the hand as one without a pass.
        scores: Each seat's total before this hand.
        rules: A `Rules`, a preset's name with any changes, or a dict.
    """
    rules = as_rules(rules)
    seat = whole_number("seat", seat, 0, rules.players - 1)
    leader = None if leader is None else whole_number("leader", leader, 0, rules.players - 1)
    named = {"the hand": hand, "the plays": plays, "the passed cards": passed, "the received cards": received}
    held, played, gave, got = (_cards_of(cards, what, rules) for what, cards in named.items())
    if pass_direction is None and got:
        raise HeartsError("Say which way the cards were passed: pass_direction is left, right or across.")
    opens = leader is not None or (plays is not None and cards_in(rules.deck)[0] in held)
    if pass_direction is None:
        pass_direction = "hold" if played or opens else next((way for way in rules.pass_cycle if way != "hold"), "hold")
    direction = pass_direction.strip().lower() if isinstance(pass_direction, str) else pass_direction
    rules.direction_code(direction)
    passing = direction != "hold" and not played and not got
    view = SeatView(
        rules=rules,
        seat=seat,
        passing=passing,
        pass_direction=direction,
        hand=tuple(sorted(set(held) - set(gave) if passing else held)),
        legal=(),
        passed=tuple(sorted(gave)),
        received=tuple(sorted(got)),
        plays=_with_seats(played, rules, seat, leader),
        points=(0,) * rules.players,
        scores=tuple(checked_scores([0] * rules.players if scores is None else scores, rules.players)),
    )
    _check_counts(view, guessed_leader=leader is None and bool(played))
    if passing:
        return dataclasses.replace(view, legal=view.hand)
    _check_pass(view)
    return _replayed(view, leader)


def _cards_of(typed: Typed | None, what: str, rules: Rules) -> tuple[int, ...]:
    cards = () if typed is None else parse_cards(typed, what)
    for place, card in enumerate(cards):
        if card in cards[:place]:
            raise HeartsError(f"{card_name(card)} is in {what} twice.")
        if not rules.deck >> card & 1:
            raise HeartsError(
                f"{card_name(card)} is in {what}, but with {rules.players} players it is out of the deck."
            )
    return cards


def _with_seats(cards: tuple[int, ...], rules: Rules, seat: int, leader: int | None) -> Plays:
    places, turn = [], 0  # counted from the first leader
    for start in range(0, len(cards), rules.players):
        trick = cards[start : start + rules.players]
        places += [turn + step for step in range(len(trick))]
        top = max(card for card in trick if card // RANKS == trick[0] // RANKS)
        turn += trick.index(top) if len(trick) == rules.players else len(trick)
    first = seat - turn if leader is None else leader
    return tuple(((first + place) % rules.players, card) for place, card in zip(places, cards, strict=True))


def _check_counts(view: SeatView, guessed_leader: bool) -> None:
    for number, (_, card) in enumerate(view.plays):
        if card in view.hand:
            trick = number // view.rules.players + 1
            raise HeartsError(f"{card_name(card)} is in the hand, but also in trick {trick}. Give the cards now held.")
    if view.passing and len(view.passed) >= PASS_SIZE:
        raise HeartsError(f"The pass is complete, so give the {PASS_SIZE} cards that were received too.")
    gone = len(view.passed) if view.passing else sum(by == view.seat for by, _ in view.plays)
    if len(view.hand) != (wanted := view.rules.hand_size - gone):
        after = f" after {'choosing' if view.passing else 'playing'} {gone}" if gone else ""
        hint = " If it is another seat's turn, give the leader of the first trick." * guessed_leader
        raise HeartsError(f"The hand has {len(view.hand)} cards, but seat {view.seat} must hold {wanted}{after}.{hint}")


def _play_name(view: SeatView, number: int) -> str:
    (seat, card), (trick, place) = view.plays[number], divmod(number, view.rules.players)
    return f"In trick {trick + 1}, card {place + 1}, {card_name(card)} by seat {seat},"


def _check_pass(view: SeatView) -> None:
    if view.pass_direction == "hold":
        if exchanged := view.passed + view.received:
            raise HeartsError(f"{card_name(exchanged[0])} cannot have been passed in a hold hand. Give pass_direction.")
        return
    if not len(view.passed) == len(view.received) == PASS_SIZE:
        raise HeartsError(
            f"After a pass, give the {PASS_SIZE} cards passed and the {PASS_SIZE} received, not {len(view.passed)} "
            f"and {len(view.received)}. If you do not remember them, leave the pass and its direction out."
        )
    holder = {card: by for by, card in view.plays} | dict.fromkeys(view.hand, view.seat)
    for card in view.received:
        if holder.get(card) != view.seat:
            raise HeartsError(
                f"{card_name(card)} was received, but seat {view.seat} neither holds it nor has played it."
            )
    for card in view.passed:
        if holder.get(card, _receiver(view)) != _receiver(view):
            has = "holds" if card in view.hand else "played"
            raise HeartsError(
                f"{card_name(card)} was passed to seat {_receiver(view)}, but seat {holder[card]} {has} it."
            )


def _receiver(view: SeatView) -> int:
    return (view.seat + PASS_STEPS[view.pass_direction]) % view.rules.players


def _replayed(view: SeatView, leader: int | None) -> SeatView:
    """Check each play against the cards that its seat is known to have held, and fill in the points and legal cards."""
    rules, state = view.rules, new_state(view.rules)
    known = [card_set(card for by, card in view.plays if by == seat) for seat in range(rules.players)]
    known[view.seat] |= card_set(view.hand)
    known[_receiver(view)] |= card_set(view.passed)
    opener = cards_in(rules.deck)[0]
    first = view.plays[0][0] if view.plays else view.seat if leader is None else leader
    for seat, cards in enumerate(known):
        # A later play or a pass shows where the opening card was; our own hand also shows where it was not.
        if (seat != first and cards >> opener & 1) or (seat == first == view.seat and not cards >> opener & 1):
            has = "had" if cards >> opener & 1 else "did not have"
            raise HeartsError(
                f"The holder of {card_name(opener)} leads first. Seat {seat} {has} it, but seat {first} leads."
            )
    known[first] |= 1 << opener
    fields.set_stage(state, view.rules.direction_code(view.pass_direction), False, first)
    for number, (seat, card) in enumerate(view.plays):
        if not (legal := legal_plays(state, known[seat])) >> card & 1:
            then = dataclasses.replace(
                view, hand=cards_in(known[seat]), legal=cards_in(legal), plays=view.plays[:number]
            )
            held = f" It had {card_name(then.legal[0])}." if number else ""
            raise HeartsError(f"{_play_name(view, number)} is impossible: {why_illegal(then, card)}.{held}")
        play_card(state, card)
        known[seat] ^= 1 << card
    on_turn = fields.seat_on_turn(state) == view.seat
    points = tuple(trick_points(state, taken) for taken in fields.taken(state, rules.players).tolist())
    view = dataclasses.replace(view, points=points, legal=cards_in(legal_plays(state, known[view.seat]) * on_turn))
    _check_a_deal_fits(view)
    return view


def _check_a_deal_fits(view: SeatView) -> None:
    """Plays that are each possible can still leave a card that nobody can hold."""

    def fits(count: int) -> bool:
        later = [card for by, card in view.plays[count:] if by == view.seat]
        try:
            GameBatch.sample(
                dataclasses.replace(view, hand=(*view.hand, *later), legal=(), plays=view.plays[:count]), 1, 0
            )
        except HeartsError:
            return False
        return True

    if view.plays and not fits(len(view.plays)):
        count = next(count for count in range(1, len(view.plays) + 1) if not fits(count))
        raise HeartsError(
            f"{_play_name(view, count - 1)} is impossible: for it and the plays before it "
            "to be legal, the other seats would have to lack cards that one of them must hold."
        )
