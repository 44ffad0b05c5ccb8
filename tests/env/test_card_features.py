"""The "cards" observation, worked out again from a SeatView with plain lists, as the manual describes it.

"clues" holds the same slices, and test_clues.py has the reference for those that it adds.
"""

import random

import numpy as np
import pytest

from helpers import observation_parts, random_position
from referee import HEARTS, JACK, QUEEN, deck, is_point, suit

SPADES, KING, ACE = 3, 50, 51


def ones(amount, length):
    return [amount > place for place in range(length)]


def of_suit(cards, wanted):
    return sorted(card for card in cards if suit(card) == wanted)


def winning(trick):
    """(card, seat)"""
    return max((card, seat) for seat, card in trick if suit(card) == suit(trick[0][1]))


class Reference:
    def __init__(self, view):
        self.view, self.n, self.hand = view, view.rules.players, view.hand
        self.played = [card for _, card in view.plays]
        self.unseen = [card for card in deck(self.n) if card not in (*view.hand, *self.played)]
        self.passed_on = [card for card in view.passed if card in self.unseen]
        self.tricks = [view.plays[start : start + self.n] for start in range(0, len(view.plays), self.n)]
        self.in_trick = [card for _, card in view.trick]
        self.top, self.winner = winning(view.trick) if view.trick else (None, None)
        self.led = suit(self.top) if view.trick else None
        self.seats = [(view.seat + place) % self.n for place in range(self.n)]
        finished = [trick for trick in self.tricks if len(trick) == self.n]
        self.taken = [[c for t in finished if winning(t)[1] == seat for _, c in t] for seat in range(self.n)]
        self.points_taken = {card for cards in self.taken for card in cards if is_point(card)}
        # (seat, card, the suit led) for every play.
        self.history = [(seat, card, suit(trick[0][1])) for trick in self.tricks for seat, card in trick]

    def is_void(self, seat, wanted):
        return any(by == seat and led == wanted != suit(card) for by, card, led in self.history)

    def suits(self):
        for wanted in range(4):
            ours, unseen = of_suit(self.hand, wanted), of_suit(self.unseen, wanted)
            live = [card in ours for card in sorted(ours + unseen)]
            yield from (live + [0] * 13)[:13] + (live[::-1] + [0] * 5)[:5] + ones(len(ours), 7) + ones(len(unseen), 10)
            yield from [*ones(len(of_suit(self.passed_on, wanted)), 2), self.led == wanted]

    def opponents(self):
        for seat in self.seats[1:]:
            for wanted in range(4):
                own = [(card, led) for by, card, led in self.history if by == seat and suit(card) == wanted]
                under = sum(card < min(own)[0] for card in of_suit(self.unseen, wanted)) if own else 0
                has_led = any(trick[0][0] == seat and suit(trick[0][1]) == wanted for trick in self.tricks)
                yield from [self.is_void(seat, wanted), has_led, any(led != wanted for _, led in own)]
                yield from [under >= 1, under >= 3]

    def key_cards(self):
        still_held = [card for card in self.view.received if card in self.hand]
        for card in (QUEEN, KING, ACE, JACK if self.view.rules.jack_bonus else None, deck(self.n)[0]):
            yield from (card in cards for cards in (self.hand, self.unseen, self.passed_on, self.in_trick, still_held))

    def low_spades(self):
        for cards, length in ((self.hand, 5), (self.unseen, 6)):
            yield from ones(sum(card < QUEEN for card in of_suit(cards, SPADES)), length)

    def takings(self):
        for seat in self.seats:
            taken = self.taken[seat]
            yield from (len(of_suit(taken, HEARTS)) >= least for least in (1, 2, 4, 7, 10))
            yield from [QUEEN in taken, JACK in taken and self.view.rules.jack_bonus, bool(taken)]
            yield bool(self.points_taken) and self.points_taken <= set(taken)
            yield from [seat in dict(self.view.trick), seat == self.winner]

    def trick(self):
        beating = [card for card in of_suit(self.unseen, self.led) if card > self.top]
        ducking = [card for card in of_suit(self.hand, self.led) if card < self.top]
        return ones(len(of_suit(self.in_trick, HEARTS)), 3) + ones(len(beating), 4) + ones(len(ducking), 3)

    def progress(self):
        view = self.view
        broken = of_suit(self.played, HEARTS) or (QUEEN in self.played and view.rules.queen_breaks_hearts)
        yield from (view.pass_direction == name for name in ("hold", "left", "across", "right"))
        yield from (view.passing and min(2, len(view.passed)) == count for count in range(3))
        yield from [not view.passing and not view.trick, bool(broken), not self.points_taken]
        yield from ones(len(self.hand) - 1, 16)

    def to_target(self):
        for seat in self.seats:
            room = self.view.rules.target_score - self.view.scores[seat]
            yield from (room <= limit for limit in (65, 45, 33, 26, 18, 13, 7, 3))

    def score_gaps(self):
        for seat in self.seats[1:]:
            gap = self.view.scores[seat] - self.view.scores[self.view.seat]
            yield from (sign * gap >= limit for sign in (1, -1) for limit in (1, 4, 8, 14, 20, 27, 42))

    def cards(self):
        for card in range(52):
            yield from self.card(card) if card in self.hand else [0] * 48

    def card(self, card):
        view, own_suit = self.view, suit(card)

        def lower(cards):
            return [other for other in of_suit(cards, own_suit) if other < card]

        def higher(cards):
            return [other for other in of_suit(cards, own_suit) if other > card]

        yield from [*(own_suit == wanted for wanted in range(4)), card == QUEEN]
        yield from [card in (KING, ACE) and QUEEN not in self.played, card == JACK and view.rules.jack_bonus]
        yield from ones(len(lower(self.unseen)), 9) + ones(len(higher(self.unseen)), 7)
        yield from ones(len(lower(self.hand)), 4) + ones(len(higher(self.hand)), 4)
        leads, follows = not view.passing and not view.trick, own_suit == self.led
        wins, ducks = follows and card > self.top, follows and card < self.top
        yield from [view.passing, leads, wins, ducks, bool(view.trick) and not follows]
        to_come = [] if view.passing else self.seats[1 : self.n - len(view.trick)]
        voids = sum(self.is_void(seat, own_suit) for seat in to_come)
        yield ducks and not any(other < self.top for other in higher(self.hand))
        yield (leads or wins) and (not higher(self.unseen) or voids == len(to_come))
        yield from [wins and bool(of_suit(self.in_trick, HEARTS)), wins and QUEEN in (card, *self.in_trick)]
        yield from [card in view.received, bool(lower(self.passed_on)), bool(higher(self.passed_on))]
        below = lower([*self.hand, *self.unseen, *self.in_trick])
        yield from [*ones(voids, 2), bool(below) and below[-1] in self.hand]
        yield from (own_suit == SPADES and QUEEN in cards for cards in (self.unseen, self.hand))


@pytest.mark.parametrize("observation", ["cards", "clues"])
def test_every_bit_is_what_the_docs_say(observation):
    rng, ever_set = random.Random(0), {}
    for _ in range(500):
        game = random_position(rng)
        view = game.view(rng.choice([game.turn, game.turn, rng.randrange(game.rules.players)]))
        parts, reference = observation_parts(observation, view), Reference(view)
        for name in observation_parts("cards", view):
            assert parts[name].ravel().tolist() == list(map(int, getattr(reference, name)())), (name, view.describe())
            ever_set[name] = ever_set.get(name, 0) | parts[name].reshape(-1, parts[name].shape[-1]).any(0)
    assert [name for name, columns in ever_set.items() if not np.all(columns)] == []
