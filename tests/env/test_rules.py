import collections
import dataclasses
import itertools
import pickle
import random

import pytest

from hearts_env import Game, HeartsError, IllegalMoveError, Rules
from hearts_env.rules import as_rules
from helpers import SWITCHES, cards, lopsided_deal, moon_hungry, random_rules, rigged, suit_of
from referee import Referee, deck, winners


def play_beside_referee(game, rng):
    referee = Referee(game.rules, game.hands, game.pass_direction)
    choose = moon_hungry(rng, game.hands)
    while not referee.over:
        assert (game.turn, list(game.legal)) == (referee.turn, referee.legal())
        card = choose(game.turn, referee.legal(), referee.passing)
        referee.play(card)
        game.play(card)
    assert game.hand_over
    assert list(game.hand_points) == referee.score()
    assert list(game.view().points) == referee.points()
    assert list(game.view().plays) == referee.plays
    return referee


@pytest.mark.parametrize("players", [3, 4, 5])
@pytest.mark.parametrize("moon", ["add", "subtract", "off"])
def test_every_combination_of_options_agrees_with_the_referee(players, moon):
    rng, most_taken = random.Random(f"{players}{moon}"), collections.Counter()
    for switches in list(itertools.product([False, True], repeat=len(SWITCHES))) * 2:
        rules = Rules(players=players, moon=moon, **dict(zip(SWITCHES, switches, strict=True)))
        game = Game(rules, 0, deal=lopsided_deal(rng, players), pass_direction=rng.choice(rules.pass_cycle))
        most_taken[max(play_beside_referee(game, rng).penalties())] += 1
    assert most_taken[26] > 10
    assert most_taken[25] > 2


def test_whole_games_agree_with_the_referee():
    rng, ties = random.Random(1), collections.Counter()
    for seed in range(250):
        rules = random_rules(rng, target_score=rng.choice([1, 15, 30.5]), jack_bonus=False)
        game, totals = Game(rules, seed), [0] * rules.players
        for number in itertools.count():
            assert game.pass_direction == rules.pass_cycle[number % len(rules.pass_cycle)]
            assert game.dealer == (number - 1) % rules.players
            assert sorted(itertools.chain(*game.hands)) == deck(rules.players)
            totals = [a + b for a, b in zip(totals, play_beside_referee(game, rng).score(), strict=True)]
            assert list(game.scores) == totals
            assert (list(game.winners) if game.over else None) == winners(rules, totals)
            ties[rules.tie] += max(totals) >= rules.target_score and totals.count(min(totals)) > 1
            if game.over:
                break
            game.next_hand()
    assert min(ties["share"], ties["play_on"]) > 3


def test_deals_are_uniform():
    held = collections.Counter(
        (seat, card) for seed in range(4000) for seat, hand in enumerate(Game(seed=seed).hands) for card in hand
    )
    assert len(held) == 208
    assert 100 < sum((count - 1000) ** 2 / 1000 for count in held.values()) < 215  # chi-squared, mean 156


def test_a_hand_of_only_point_cards_may_play_them_on_the_first_trick():
    game = rigged(["2C", suit_of("H", "3456789TJQKA") + " QS"], "2C")
    assert list(game.legal) == cards(suit_of("H", "3456789TJQKA") + " QS")


@pytest.mark.parametrize(("rules", "allowed"), [("standard", 1), ("classic", 13)])
def test_one_harmless_card_must_go_on_the_first_trick(rules, allowed):
    assert len(rigged(["2C", suit_of("H", "456789TJQKA") + " QS 2D"], "2C", rules).legal) == allowed


def test_thirteen_hearts_break_them_on_the_first_trick():
    game = rigged(["2C", suit_of("H"), "3C", "AC"], "2C 2H 3C AC")
    assert game.view().points == (0, 0, 0, 1)


@pytest.mark.parametrize(
    ("options", "may_lead_hearts"),
    [({}, False), ({"hearts_instead_of_queen": True}, True), ({"queen_leads_unbroken": False}, True)],
)
def test_queen_as_the_only_non_heart(options, may_lead_hearts):
    hearts = suit_of("H", "456789TJQKA")
    game = rigged(["2C", f"AC QS {hearts}", "3C", "4C"], "2C AC 3C 4C", Rules(**options))
    assert list(game.legal) == cards(f"{hearts} QS" if may_lead_hearts else "QS")


@pytest.mark.parametrize(
    ("options", "points"),
    [
        ({}, (0, 26, 26, 26)),
        ({"moon": "subtract"}, (-26, 0, 0, 0)),
        ({"moon": "off", "no_trick_bonus": True}, (26, -5, -5, -5)),
        ({"jack_bonus": True, "no_trick_bonus": True}, (-10, 26, 26, 26)),
    ],
)
def test_moon_scores(options, points):
    game = rigged([suit_of("C")], rules=Rules(**options))
    while not game.hand_over:
        game.play(game.legal[0])
    assert game.hand_points == points


@pytest.mark.parametrize(
    ("plays", "card", "cause"),
    [
        ("", "5C", "open with 2♣"),
        ("", "AC", "not in the hand"),
        ("2C", "2H", "follow suit"),
        ("2C AC 3C", "QS", "first trick"),
        ("2C AC 3C 2D", "2H", "until hearts are broken"),
    ],
)
def test_an_illegal_card_names_the_rule_and_changes_nothing(plays, card, cause):
    game = rigged(["2C 5C", "AC 2H", "3C", suit_of("D", "23456789TJQK") + " QS"], plays)
    before = game._state.copy()
    with pytest.raises(IllegalMoveError, match=f"{cause}.*Legal cards"):
        game.play(*cards(card))
    assert (game._state == before).all()


def test_undo_and_clone_are_independent():
    game, seen = Game(seed=3), []
    for _ in range(100):
        seen.append(game._state.copy())
        game.next_hand() if game.hand_over else game.play(game.legal[0])
    twin = game.clone()
    for copy in (twin, game):
        for table in reversed(seen):
            copy.undo()
            assert (copy._state == table).all()
        with pytest.raises(HeartsError, match="no move to undo"):
            copy.undo()
        copy.play(copy.legal[-1])


def test_presets():
    assert as_rules("classic") == Rules(points_on_first_trick=True, queen_breaks_hearts=False)
    assert as_rules("Classic:Moon=Off") == as_rules("classic:moon=off")
    assert as_rules("strict") == Rules(pass_cycle=("left", "across", "right", "hold"), queen_leads_unbroken=False)
    assert as_rules("omnibus") == Rules(jack_bonus=True)


def test_only_an_unrequested_across_is_dropped():
    three = dataclasses.replace(pickle.loads(pickle.dumps(Rules())), players=3)
    assert three.pass_cycle == as_rules("strict:players=5").pass_cycle == ("left", "right", "hold")
    assert dataclasses.replace(three, players=4) == Rules()
    with pytest.raises(HeartsError, match="across"):
        Rules(players=3, pass_cycle=("left", "right", "across", "hold"))


def test_rules_survive_text_and_dicts():
    rng = random.Random(0)
    for _ in range(100):
        rules = random_rules(rng, **rng.choice([{}, {"pass_cycle": ("hold", "left")}, {"target_score": 12.5}]))
        assert as_rules(rules.describe()) == as_rules(rules.to_dict()) == rules


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("standrad", "Did you mean 'standard'"),
        ({"jack_bonsu": True}, "Did you mean 'jack_bonus'"),
        ({"players": 6}, "from 3 to 5"),
        ({"players": 4.0}, "whole number"),
        ({"pass_cycle": ()}, "pass_cycle"),
        ({"pass_cycle": "left"}, "pass_cycle"),
        ({"moon": "ad"}, "Did you mean 'add'"),
        ({"jack_bonus": "no"}, "true or false"),
        ({"target_score": 0}, "positive"),
        ({"target_score": float("nan")}, "must be a number"),
        (7, "preset"),
    ],
)
def test_impossible_rules(rules, cause):
    with pytest.raises(HeartsError, match=cause):
        as_rules(rules)


@pytest.mark.parametrize(
    ("deal", "cause"),
    [
        ([range(13)] * 3, "needs 4 hands"),
        ([range(13)] * 4, "2♣ twice"),
        ([range(12), range(12, 26), range(26, 39), range(39, 52)], "seat 0 has 12"),
        ([range(1, 14), range(14, 27), range(27, 40), range(40, 53)], "52 is not a card"),
        ([1, 2, 3, 4], "must be a list"),
        ("deal", "must be a list"),
    ],
)
def test_malformed_deals(deal, cause):
    with pytest.raises(HeartsError, match=cause):
        Game(deal=deal)
