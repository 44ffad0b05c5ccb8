"""What the advice page makes of the entries, against games that the engine played."""

import json
import random
import re
from pathlib import Path

import pytest
from tabs import Tab

from hearts_agents.web.advice import followed
from hearts_agents.web.advice.entries import Entries
from hearts_agents.web.advice.following import Following
from hearts_env import Game
from hearts_env.cards import parse_cards

HAND = "9C 10C KC AC QD 4S 9S 10S KS AS 10H QH AH"
HOUSE_RULES = "classic:open_with_any_club=true,hearts_instead_of_queen=true,no_trick_bonus=true,moon=subtract"
RULES = ["standard", "omnibus:players=3", "strict:players=5", HOUSE_RULES]


def entries(dealt=HAND, plays="", passed="", received="", **others):
    typed = {"dealt": dealt, "plays": plays, "passed": passed, "received": received}
    usual = {"direction": "left" if passed else "hold", "leader": 1, "agent": "expert"}
    return {part: parse_cards(cards, part) for part, cards in typed.items()} | usual | others


def moments(rules, seed):
    """The game and the entries of seat 0, before each play and at the end."""
    rng = random.Random(seed)
    game = Game(rules, seed, pass_direction=["left", "hold", "right"][seed % 3])
    dealt = game.hands[0]
    while game.view().passing:
        game.play(rng.choice(game.legal))
    known = {"rules": rules, "direction": game.pass_direction, "dealt": dealt, "leader": game.turn}
    while True:
        view = game.view(0)
        plays = [card for _, card in view.plays]
        yield game, known | {"passed": view.passed, "received": view.received, "plays": plays}
        if game.hand_over:
            return
        game.play(rng.choice(game.legal))


@pytest.mark.parametrize("rules", RULES)
def test_it_follows_whole_hands_and_advises_only_on_the_persons_turn(rules):
    for seed in range(3):
        for game, entered in moments(rules, seed):
            following = Following(Entries(**entered))
            shown, yours = following.displayed(), game.turn == 0 and not game.hand_over
            assert (shown["problem"], shown["hand"]) == (None, game.hands[0])
            assert shown["turn"] == (None if game.hand_over else game.turn)
            assert shown["points"] == (game.hand_points if game.hand_over else game.view(0).points)
            assert following.decision() == (game.view(0) if yours else None)
            assert game.hand_over or ("Your " if yours else shown["names"][game.turn]) in shown["prompt"]
        assert shown["stage"] == "over"


@pytest.mark.parametrize("rules", RULES)
def test_any_wrong_card_is_taken_or_refused_in_names_and_tricks(rules):
    rng, refused = random.Random(0), 0
    for game, entered in moments(rules, 3):
        for card in rng.sample(range(52), 3) if not game.hand_over else ():
            problem = followed(entered | {"plays": [*entered["plays"], card]})["problem"]
            assert game.turn != 0 or bool(problem) == (card not in game.legal)
            if problem:
                refused += 1
                assert (card in game.legal, problem["index"]) == (False, len(entered["plays"]))
                assert not re.search(r"seat|Play \d", problem["text"])
    assert refused > 50


@pytest.mark.parametrize("rules", RULES)
def test_whatever_is_accepted_adds_up_to_a_legal_hand(rules):
    rng, (_, entered) = random.Random(1), next(moments(rules, 6))
    entered |= {"scores": [120] * len(followed(entered)["names"])}
    while (shown := followed(entered))["stage"] != "over":
        cards = rng.sample(shown["legal"] or shown["deck"], len(shown["legal"] or shown["deck"]))
        tried = (entered | {"plays": [*entered["plays"], card]} for card in cards if card not in entered["plays"])
        entered = next(one for one in tried if not followed(one)["problem"])
    assert shown["game_over"]  # the engine has replayed every card to score it


def test_after_another_player_takes_the_trick_there_is_no_advice(tmp_path):
    client, entered = Tab(tmp_path).client, entries(plays="2C QC AD 9C")
    assert followed(entered)["prompt"].startswith("Across took the trick, and leads.")
    refused = client.post("/api/advise", json=entered)
    assert (refused.status_code, "Across took the trick" in refused.json["error"]) == (400, True)
    advice = client.post("/api/advise", json=entries(plays="2C QC AD 9C 3D 4D")).json
    assert advice["text"] == "Q♦ is the only choice."


@pytest.mark.parametrize(
    ("entered", "reason"),
    [
        (entries(plays="3C"), "must open with 2♣"),
        (entries(plays="2C 5H"), "no heart or Q♠ may be played on the first trick"),
        (entries(plays="2C QS"), "no heart or Q♠ may be played on the first trick"),
        (entries(plays="2C QC 3C 9C 5H"), "hearts cannot be led until hearts are broken"),
        (entries(plays="2C QC 3C 9C QS", rules="strict"), "Q♠ cannot be led until hearts are broken"),
        (entries(plays="2C QC 3C AC AH"), "hearts cannot be led until hearts are broken"),
        (entries(plays="2C QC 3C QD"), "you must follow suit"),
        (entries(plays="2C QC 3C 4C"), "it is your turn, and it is not in your hand"),
        (entries(plays="2C KC"), "it is in your hand, and it is Across’s turn"),
        (entries(plays="2C QC 3C 9C 3C", names=["", "", "", "Ada"]), "Ada played it in trick 1"),
        (entries(plays="2C QC AD 9C 4C 5C"), "Right did not follow clubs in trick 1, and so has no clubs"),
        (entries(plays="2C KC", passed="KC AC QD", received="3D 4D 5D"), "you passed it to Left"),
        (entries(plays="2C 3C 9C 8D", passed="KC AC QD", received="3D 4D 5D", leader=2), "still has the K♣ that you"),
        (entries(plays="2C 3D 4D 9C KC 5D"), "must follow suit, and clubs were led. .* Left has one"),
        (entries(passed="KC AC 2D"), "not in your hand"),
        (entries(passed="KC AC QD", received="KC"), "dealt to you"),
        (entries("2D", rules="standard:players=3"), "with 3 players it is out of the deck"),
    ],
)
def test_an_impossible_card_is_explained_by_its_rule(entered, reason):
    assert re.search(reason, followed(entered)["problem"]["text"])


def test_a_card_that_needs_a_freak_hand_is_taken_with_a_caution_and_remembered():
    clubs_and_diamonds = "3C 4C 5C 6C 7C 8C 9C 2D 3D 4D 5D 6D 7D"
    shown = followed(entries(clubs_and_diamonds, "2C 5H"))
    assert (shown["problem"], "unless Across has only hearts and Q♠" in shown["caution"]) == (None, True)
    later = followed(entries(clubs_and_diamonds, "2C 5H AC 3C 2S 2D 3S 4S"))
    assert "Across played 5♥ in trick 1, and so has only hearts and Q♠" in later["problem"]["text"]
    assert followed(entries(clubs_and_diamonds, "2C 5H", rules="classic"))["caution"] is None


def test_the_pass_updates_the_hand_and_can_settle_who_leads():
    assert [followed(entries(passed=cards))["stage"] for cards in ("KC", "KC AC QD")] == ["passed", "received"]
    shown = followed(entries(passed="KC AC QD", received="2C 3D 4D"))
    assert shown["hand"] == tuple(sorted(parse_cards("2C 9C 10C 3D 4D 4S 9S 10S KS AS 10H QH AH", "cards")))
    assert (shown["turn"], shown["legal"]) == (0, (0,))
    given_away = entries(HAND.replace("9C", "2C"), passed="2C AC QD", received="3D 4D 5D", direction="right")
    assert followed(given_away)["turn"] == 3
    assert followed(entries(leader=None))["prompt"] == "Who has 2♣, and leads?"


def test_the_last_hand_names_the_winner():
    *_, (game, entered) = moments("standard", 1)
    shown = followed(entered | {"scores": [99, 99, 0, 99], "names": ["", "", "Ada"]})
    assert (shown["game_over"], shown["prompt"], shown["points"]) == (
        True,
        "The game is over. Ada won.",
        game.hand_points,
    )


def test_entries_of_the_wrong_shape_are_refused(tmp_path):
    client = Tab(tmp_path).client
    odd = [{"plays": [52]}, {"dealt": "QS"}, {"plays": [0] * 53}, {"scores": [1]}, {"leader": 9}, {"names": [1]}]
    for request in (*odd, {"rules": {"players": 2}}, {"direction": "up"}, {"version": 2}, {"x": 1}, {"self": 1}):
        assert client.post("/api/follow", json=request).status_code == 400, request


def test_version_1_of_what_the_browser_stores():
    stored = json.loads((Path(__file__).parent.parent / "fixtures" / "v1" / "advice_page.json").read_text())
    shown = followed(stored["entries"])
    assert (shown["names"][shown["turn"]], shown["scores"], len(shown["seats"])) == ("Ada", [3, 13, 0, 10], 5)
    assert [followed(earlier)["problem"] for earlier in stored["earlier"]] == [None]
