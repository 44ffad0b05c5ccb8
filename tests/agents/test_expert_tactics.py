"""Each of the expert's tactics, on a rigged position."""

import random

import numpy as np
import pytest

from hearts_agents import load
from hearts_env import GameBatch, Rules, card_name
from helpers import cards, random_position, rigged, suit_of

EXPERT = load("expert")
QUEEN, KING, ACE = cards("QS KS AS")
# Seat 1 wins the first trick, and leads to the second.
OPENING = "2C AC 3C 4C"


def passes(hand, rules="standard"):
    game = rigged([hand], rules=rules, direction="left")
    for _ in range(3):
        game.play(EXPERT.act(game.view()))
    return set(game.view(0).passed)


def choice(hands, plays, **options):
    return card_name(EXPERT.act(rigged(hands, plays, **options).view()))


def test_passes_unguarded_top_spades():
    assert passes("QS KS AS 2S 2C 5C 8C 3D 6D 9D 2H 4H 7H") == {QUEEN, KING, ACE}


def test_keeps_a_guarded_queen():
    assert not any(card >= 39 for card in passes("QS 2S 4S 6S 8S TS 5C 9C 7D KD 3H 8H JH"))


def test_passes_toward_a_void():
    assert set(cards("8D 9D")) <= passes("8D 9D 2C 3C 5C TC 2H 3H 5H 2S 3S 4S 5S")


def test_sheds_high_hearts_early():
    assert set(cards("KH QH")) <= passes("KH QH 7H 2C 4C 6C 9C 2D 4D 6D 9D 2S 3S")


def test_leads_low_spades_to_flush_the_queen():
    hand = "AC 8C 9C 5S 8S TS 6D 9D JD 3H 5H 9H JH"
    assert choice(["2C", hand, "3C QS", "4C"], OPENING) in {"5♠", "8♠", "10♠"}


def test_does_not_flush_its_own_queen():
    hand = "AC 8C 9C 2S 8S QS 2D 9D JD 3H 5H 9H JH"
    assert "♠" not in choice(["2C", hand, "3C", "4C"], OPENING)


def test_counts_cards_and_avoids_a_suit_that_nobody_else_has():
    hand = suit_of("C", "56789TJQKA") + " 9D 2H 3H"
    assert choice(["2C", hand, "3C", "4C"], OPENING) == "9♦"


def test_keeps_low_cards_for_the_end():
    hand = "3C 2D 5D 9D KD " + suit_of("H", "23456789")
    assert choice(["2C", "AC TD", hand, "4C"], OPENING + " TD") == "9♦"


def test_wins_a_clean_trick_with_its_highest_card():
    hand = "2C 2D KD 5C 6C " + suit_of("H", "23456789")
    assert choice([hand, "AC 9D", "3C 4D", "4C 5D"], OPENING + " 9D 4D 5D") == "K♦"


@pytest.mark.parametrize("top", ["KS", "AS"])
def test_drops_the_queen_under_a_top_spade(top):
    assert choice(["2C", f"AC {top}", "3C QS 2S JS", "4C"], f"{OPENING} {top}") == "Q♠"


def test_never_takes_the_queen_when_it_could_duck():
    """In any position where nobody can shoot the moon any more."""
    rng, seen = random.Random(0), 0
    while seen < 60:
        game = random_position(rng, Rules(jack_bonus=rng.random() < 0.5, players=rng.choice([3, 4, 5])))
        while not game.hand_over:
            view = game.view()
            trick = [card for _, card in view.trick]
            top = max((card for card in trick if card // 13 == trick[0] // 13), default=-1)
            ducks = [card for card in view.legal if card < top and card // 13 == top // 13]
            if ducks and (QUEEN in trick or QUEEN in view.legal) and sum(points > 0 for points in view.points) > 1:
                card = EXPERT.act(view)
                assert card in ducks if QUEEN in trick else card != QUEEN or top > QUEEN
                assert card == QUEEN or QUEEN not in ducks or max(view.scores) > 60
                seen += 1
            game.play(rng.choice(view.legal))


def test_takes_a_point_to_stop_a_moon():
    shooter = "AC AS AH QH JH " + suit_of("D", "789TJQKA")
    stopper = "2C 2S KH 2H 3H 4H " + suit_of("C", "56789TJ")
    others = ["3C QS 5H 6H 7H", "4C 3S 8H 9H TH"]
    so_far = OPENING + " AS QS 3S 2S AH 5H 8H 2H QH 6H 9H"
    assert choice([stopper, shooter, *others], so_far) == "K♥"
    assert choice([stopper, shooter, *others], so_far, rules="standard:moon=off") == "4♥"


def test_shoots_when_the_hand_allows():
    game = rigged(["2C", "AC KC AD KD AS KS " + suit_of("H", "89TJQKA")])
    while not game.hand_over:
        game.play(EXPERT.act(game.view()))
    assert game.moon_shooter == 1


VOID_IN_DIAMONDS = ["2C", "AC KD", "3C QS 2S 3S 4S 5S 6S 7S 3H 7H 5C 9C KC", "4C"]


def test_dumps_points_on_whoever_is_winning():
    assert choice(VOID_IN_DIAMONDS, OPENING + " KD", scores=[50, 10, 40, 50]) == "Q♠"
    assert choice(VOID_IN_DIAMONDS, OPENING + " KD", scores=[10, 50, 40, 50]) != "Q♠"


def test_does_not_end_a_game_that_it_would_lose():
    hands = ["2C", "AC KD", "3C QS 2S " + suit_of("H", "23456") + " " + suit_of("C", "56789"), "4C"]
    assert choice(hands, OPENING + " KD", scores=[10, 90, 40, 50]) != "Q♠"
    assert choice(hands, OPENING + " KD", scores=[40, 90, 10, 50]) == "Q♠"


def test_chases_the_jack_only_when_it_counts():
    hands = ["2C", "AC JD", "3C AD 2D " + suit_of("H", "23456") + " " + suit_of("C", "56789"), "4C"]
    assert choice(hands, OPENING + " JD", rules="omnibus") == "A♦"
    assert choice(hands, OPENING + " JD") == "2♦"
    hand = "JD AD 2C 3C 5C 9C 2H 3H 5H 9H 2S 3S 4S"
    assert not passes(hand, "omnibus") & set(cards("JD AD"))
    assert passes(hand) & set(cards("JD AD"))


@pytest.mark.parametrize("name", ["expert", "shooter"])
def test_last_to_a_trick_with_the_jack_it_takes_it_whenever_it_can(name):
    games, bot, chances = GameBatch(4000, "omnibus", seed=0), load(name), 0
    others = load("heuristic:noise=0.5", 0)
    for _ in range(64):
        views = games.views()
        diamonds, last = views.legal[:, 23:26].any(1), views.trick.sum(1) == 3
        led = views.plays[np.arange(len(views)), views.play_count // 4 * 4, 1]
        top = views.trick[:, 13:26].cumsum(1).argmax(1) + 13
        can_win = (views.legal[:, 13:26] & (np.arange(13, 26) > top[:, None])).any(1)
        chance = last & diamonds & can_win & (led // 13 == 1) & views.trick[:, 22] & ~views.trick[:, QUEEN]
        assert (bot.act_batch(views[chance]) > top[chance]).all()
        chances += chance.sum()
        games.play(others.act_batch(views))
    assert chances > 200
