import random

import pytest

from hearts_env import Game, HeartsError, position
from hearts_env.cards import card_text, parse_card, parse_cards

HAND = "2C 5C 9C KC 3D 8D JD 4H 9H AH 2S 7S QS"


def known_to(view):
    return {
        "hand": view.hand,
        "plays": [card for _, card in view.plays],
        **{name: getattr(view, name) for name in ("seat", "passed", "received", "pass_direction", "scores", "rules")},
    }


@pytest.mark.parametrize("rules", ["standard", "classic:players=3", "strict:players=5", "omnibus:target_score=30"])
def test_a_position_is_the_view_that_the_game_gives(rules):
    rng, game = random.Random(0), Game(rules, seed=1)
    for _ in range(4):
        while not game.hand_over:
            view = game.view()
            assert position(**known_to(view)) == view
            if view.plays and (other := game.view(rng.randrange(view.rules.players))).hand:
                assert position(**known_to(other), leader=view.plays[0][0]) == other
            game.play(rng.choice(view.legal))
        if game.over:
            break
        game.next_hand()


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", "\n", " / ", "|", "-", "", "\u00a0"])
def test_cards_are_read_with_any_separator_and_in_any_case(separator):
    assert position(separator.join(HAND.lower().split())) == position(HAND)


def test_cards_are_read_as_they_are_shown():
    assert position("2♣ 5♣ 9♣ K♣ 3♦ 8♦ 10♦ 4♥️ 9♡ A♥ 2♠ 7♠ Q♠") == position(HAND.replace("JD", "TD"))


def test_with_no_plays_the_seat_passes_unless_the_hand_is_a_hold():
    assert (position(HAND).passing, position(HAND).pass_direction) == (True, "left")
    assert list(map(card_text, position(HAND, pass_direction="hold").legal)) == ["2C"]


@pytest.mark.parametrize(
    ("known", "cause"),
    [
        ({"hand": HAND.replace("5C", "QS")}, "Q♠ is in the hand twice"),
        ({"hand": HAND.replace("5C", "1X")}, "1X"),
        ({"hand": HAND[3:]}, "12 cards.*must hold 13"),
        ({"hand": HAND, "plays": "2C 3C"}, "2♣ is in the hand, but also in trick 1"),
        ({"hand": HAND[3:], "plays": "2C 3C"}, "another seat's turn, give the leader"),
        ({"hand": HAND.replace("2C", "3C"), "plays": "4C"}, "4♣"),
        ({"hand": HAND[3:-3], "plays": "2C 4D 6C 7C 8C QS TC", "leader": 0}, "4♦.*follow suit"),
        (
            {"hand": HAND[3:].replace("9H ", ""), "plays": "2C 3C 4C 6C 7C 9H", "leader": 0},
            "In trick 2, card 2, 9♥.*follow",
        ),
        ({"hand": HAND.replace("2C", "3C").replace(" 3D", ""), "plays": "2C 3D", "leader": 3}, "3♦.*follow suit"),
        ({"hand": HAND, "passed": "3C 4C 6C", "received": "2C 5C AS", "pass_direction": "left"}, "A♠ was received"),
        ({"hand": HAND, "passed": "3C 4C 9C", "received": "2C 5C QS", "pass_direction": "left"}, "9♣ was passed"),
        ({"hand": HAND, "rules": "standard:players=5"}, "2♣.*out of the deck"),
        ({"hand": HAND, "scores": [1, 2]}, "scores"),
    ],
)
def test_an_impossible_position_names_the_card_and_why(known, cause):
    with pytest.raises(HeartsError, match=cause):
        position(**known)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("4\u2764\ufe0f", "4H"),
        ("\u2764 4", "4H"),
        ("q\u2660\ufe0f", "QS"),
        ("4\ufe0f\u20e3\u2666\ufe0f", "4D"),
        ("🔟🖤", "10H"),
        ("ＱＳ", "QS"),
        ("\u200eK\u202f♧", "KC"),
    ],
)
def test_cards_as_a_phone_types_them(typed, plain):
    assert parse_card(typed) == parse_card(plain)
    assert parse_cards(f"2C, {typed} {typed},3C", "the hand") == (0, *[parse_card(plain)] * 2, 1)
