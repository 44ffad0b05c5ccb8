"""Replies as language models write them."""

import random

import pytest

from hearts_env import Game, GameBatch, HeartsError, IllegalMoveError, card_name
from hearts_env.text import prompt, read_reply
from hearts_env.text.replies import MAX_REPLY_LENGTH
from helpers import cards, random_position, rigged

HAND = "3C 5C KC 10D AD 2H 4H AH 7S 10S QS KS AS"
PASSING = rigged([HAND], direction="left").view()


def discarding():
    """Seat 1 has no club, and may play any card."""
    hand = "2D 5D 10D KD AD 2H 4H AH 7S 10S QS KS AS"
    return rigged(["2C", hand], "2C", rules="standard:points_on_first_trick=true").view()


@pytest.mark.parametrize(
    ("reply", "chosen"),
    [
        ("Q♠", "QS"),
        (" qs\n", "QS"),
        ("As", "AS"),
        ("4❤️", "4H"),
        ("♦10", "TD"),
        ("TD.", "TD"),
        ("🂭", "QS"),
        ("The queen of spades", "QS"),
        ("Ten of Diamonds!", "TD"),
        ("the Black Lady", "QS"),
        ("**K ♦**", "KD"),
        ("`AH`", "AH"),
        ("[7S]", "7S"),
        (r"$\boxed{Q\spadesuit}$", "QS"),
        ("<answer>2H</answer>", "2H"),
        ('```json\n{"reason": "K♠ and A♠ are next", "card": "Q\\u2660"}\n```', "QS"),
        ('{"rank": "queen", "suit": "spades"}', "QS"),
        ("I could play A♠ or K♠, but the queen costs most.\n\n**Answer:** Q♠", "QS"),
        ("Answer: K♠\nWait, the queen is worse.\nAnswer: Q♠", "QS"),
        ("Answer: Q♠, since A♠ can wait.", "QS"),
        ("Q♠ - it is worse than K♠ or A♠.", "QS"),
        ("<think>Answer: A♠? No.</think>Q♠", "QS"),
        ("A♠ or K♠, hmm</think>I play the queen of spades.", "QS"),
        ("As I see it, not the A♠: I play 10D.", "TD"),
        ("Seat 0 led the 2♣. I have no clubs, so I'll discard the Q♠ and keep the 7♠.", "QS"),
        ("If I play A♥, the queen stays. So I play Q♠.", "QS"),
        ("The best card is the ace of hearts, rather than the four of hearts.", "AH"),
        ("I play K♠. Actually, I play Q♠.", "QS"),
    ],
)
def test_a_clear_reply_is_read(reply, chosen):
    assert list(read_reply(reply, discarding())) == cards(chosen)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "is empty"),
        ("Ah, as you wish.", "chooses no card"),
        ("I have 2 hearts and a spade.", "chooses no card"),
        ("Do not play Q♠.", "chooses no card"),
        ("<think>I play Q♠, or", "chooses no card"),
        ("Q♠ or K♠", "ambiguous"),
        ("Answer: Q♠ K♠", "ambiguous"),
        ("The ace or king of spades", "ambiguous"),
        ("A♥ is high. So is K♦.", "ambiguous"),
        ("Legal cards: 2♦ 5♦ 10♦ K♦ A♦ 2♥ 4♥ A♥ 7♠ 10♠ Q♠ K♠ A♠", "ambiguous"),
        ("Answer: 3♦", "chooses 3♦, but"),
        pytest.param("Q♠" + " " * MAX_REPLY_LENGTH, "longer than the limit", id="too long"),
    ],
)
def test_an_unclear_reply_is_an_illegal_move(reply, cause):
    with pytest.raises(IllegalMoveError, match=cause):
        read_reply(reply, discarding())


@pytest.mark.parametrize(
    "reply",
    [
        "Q♠ K♠ A♠",
        "Answer: QS, KS, AS",
        "I pass the queen, king and ace of spades.",
        '{"cards": ["QS", "KS", "AS"]}',
        "I pass:\n1. **Q♠**: it costs 13\n2. **K♠**: it may catch the queen\n3. **A♠**: the same, and 7♠ stays",
    ],
)
def test_a_whole_pass_is_read_at_once(reply):
    assert list(read_reply(reply, PASSING)) == cards("QS KS AS")


def test_a_pass_is_one_card_or_all_that_are_due():
    game = rigged([HAND], direction="left")
    for reply in ("Q♠ K♠", "Q♠, K♠ or A♠", "Q♠ K♠ A♠ A♥"):
        with pytest.raises(IllegalMoveError, match="one card or 3"):
            read_reply(reply, game.view())
    game.play(*read_reply("Q♠", game.view()))
    assert list(read_reply("Q♠ K♠ A♠", game.view())) == cards("KS AS")


def test_every_legal_card_is_read_back_from_a_reply_that_quotes_the_prompt():
    rng = random.Random(0)
    for _ in range(40):
        view = random_position(rng).view()
        card = rng.choice(view.legal)
        assert read_reply(f"{prompt(view)}\nAnswer: {card_name(card)}", view) == (card,)


def test_no_text_gives_a_card_that_is_not_legal_or_another_error():
    rng, view, read = random.Random(0), Game(seed=0).view(), 0
    words = [*map(card_name, range(52)), "Answer:", "or", "not", "I play", "of spades", "<think>", "</think>"]
    words += ["**", "\n", "\\u26", "\ud800", "{", '"']
    for _ in range(500):
        try:
            chosen = read_reply(" ".join(rng.choices(words, k=rng.randrange(6))), view)
        except IllegalMoveError:
            continue
        assert set(chosen) <= set(view.legal)
        read += 1
    assert read > 10
    with pytest.raises(HeartsError, match="must be text"):
        read_reply(None, view)


def test_the_prompt_is_the_same_whatever_the_hidden_cards_are():
    rng = random.Random(1)
    for _ in range(20):
        view = random_position(rng).view()
        worlds = GameBatch.sample(view, 3, seed=0)
        assert {prompt(worlds.game(row).view()) for row in range(3)} == {prompt(view)}
