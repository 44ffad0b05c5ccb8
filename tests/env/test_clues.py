"""The clues, worked out again from a SeatView with plain lists, as docs/reference/observations.md describes them."""

import random

import numpy as np

from helpers import observation_parts, random_position

HEARTS, SPADES, QUEEN = 2, 3, 49


def at_least(amount, *steps):
    return [amount >= step for step in steps]


def in_suit(cards, suit):
    return [card for card in cards if card // 13 == suit]


def low(cards):
    return [card for card in cards if card % 13 <= 5]


def high(cards):
    return [card for card in cards if card % 13 >= 9]


def penalty(cards):
    return len(in_suit(cards, HEARTS)) + 13 * (QUEEN in cards)


def positions():
    rng = random.Random(0)
    for _ in range(400):
        game = random_position(rng)
        view = game.view(rng.randrange(game.rules.players))
        known = {*view.hand, *(card for _, card in view.plays)}
        unseen = [card for card in range(52) if game.rules.deck >> card & 1 and card not in known]
        yield view, unseen, observation_parts("clues", view)


def tricks_of(view):
    players = view.rules.players
    return [view.plays[start : start + players] for start in range(0, len(view.plays), players)]


def winner_of(trick):
    return max((card, seat) for seat, card in trick if card // 13 == trick[0][1] // 13)[1]


def test_clues_begin_as_cards_do():
    for view, _, clues in positions():
        for name, part in observation_parts("cards", view).items():
            np.testing.assert_equal(clues[name], part)


def test_what_the_plays_give_away():
    for view, unseen, clues in positions():
        players, tricks = view.rules.players, tricks_of(view)
        distance = {"hold": 0, "left": 1, "across": 2, "right": players - 1}[view.pass_direction]
        for place in range(1, players):
            other = (view.seat + place) % players
            turns = [
                (number, [card for _, card in trick[:index]], card)
                for number, trick in enumerate(tricks)
                for index, (seat, card) in enumerate(trick)
                if seat == other
            ]
            leads = [card for _, before, card in turns if not before]
            discards = [card for _, before, card in turns if before and card // 13 != before[0] // 13]
            captures = [
                card
                for _, before, card in turns
                if penalty(before) and card not in discards and card > max(in_suit(before, before[0] // 13))
            ]
            spared = any(
                number and before and (card in discards or (before[0] // 13 == SPADES and max(before) > QUEEN))
                for number, before, card in turns
            )
            gave = view.received if place == players - distance else ()
            holds = [card for card in view.passed if card in unseen and place == distance]
            for suit in range(4):
                played = in_suit([card for *_, card in turns], suit)
                over = [card for card in in_suit(unseen, suit) if played and card > max(played)]
                assert clues["suit_clues"][place - 1, suit].tolist() == [
                    *at_least(len(in_suit(gave, suit)), 1, 2),
                    *at_least(len(in_suit(holds, suit)), 1),
                    *at_least(len(over), 1, 3),
                    *at_least(len(in_suit(leads, suit)), 2),
                    *at_least(len(in_suit(discards, suit)), 2),
                ]
            assert clues["habits"][place - 1].tolist() == [
                *at_least(sum(len(trick) == players and winner_of(trick) == other for trick in tricks), 2, 4, 6),
                *at_least(len(high(leads)), 1, 2),
                *at_least(sum(card // 13 != HEARTS for card in low(discards)), 1, 2),
                *at_least(len(captures), 1, 2),
                spared and QUEEN in unseen,
                *at_least(len(in_suit(high(leads), HEARTS)), 1),
            ]


def test_what_the_passes_give_away():
    for view, unseen, clues in positions():
        for suit in range(4):
            passed, hand = in_suit(set(view.passed) & set(unseen), suit), in_suit(view.hand, suit)
            assert clues["passed_on"][suit].tolist() == [
                bool(passed) and max(passed) == max(in_suit(unseen, suit)),
                bool(passed) and max(passed) == max(passed + hand),
                bool(passed) and min(passed) == min(passed + hand),
            ]
        hearts = in_suit(view.received, HEARTS)
        assert clues["received"].tolist() == [
            *at_least(len(low(view.received)), 1, 2, 3),
            bool(low(hearts)),
            bool(high(hearts)),
            any(card >= QUEEN for card in view.received),
        ]


def test_the_stakes():
    for view, unseen, clues in positions():
        players, target = view.rules.players, view.rules.target_score
        totals = np.add(view.scores, view.points)
        own, *others = np.roll(totals, -view.seat)
        rival, trick = min(others), [card for _, card in view.trick]
        passed_on = view.passed if view.passing else ()
        untaken = {*unseen, *view.hand, *trick, *passed_on}
        for place, total in enumerate([own, *others]):
            assert clues["standing"][place].tolist() == [
                total <= rival,
                total <= rival + 8,
                *(total + more >= target for more in (0, 13 * (QUEEN in untaken), penalty(untaken))),
            ]
        stakes = [False] * 5
        if 0 < len(trick) < players:
            total = totals[winner_of(view.trick)]
            after = total + penalty(trick) - 10 * (view.rules.jack_bonus and 22 in trick)
            queen = 13 * (QUEEN in untaken - set(trick))
            stakes = [
                total == rival,
                total <= rival + 8,
                total > rival + 20,
                after + 1 >= target,
                after + queen >= target,
            ]
        assert clues["trick_stakes"].tolist() == stakes
        steps = 1, 4, 8, 14, 20, 27
        assert clues["lead"].tolist() == at_least(rival - own, *steps) + at_least(own - rival, *steps)
        assert clues["game_end"].tolist() == at_least(totals.max() - target, -45, -26, -18, -13, -7, -3)
