"""Deals, rules and positions for tests."""

import dataclasses
import os
import random
import subprocess
import sys
import time

from click.testing import CliRunner

from hearts_env import Encoding, Game, GameBatch, Rules, parse_card
from hearts_env.records import HandRecord
from hearts_train.cli import main
from referee import Referee, deck, is_point

SWITCHES = [field.name for field in dataclasses.fields(Rules) if field.type is bool]


def cards(names):
    return [parse_card(name) for name in names.split()]


def random_rules(rng, **fixed):
    options = {name: rng.random() < 0.5 for name in SWITCHES}
    options |= {"players": rng.choice([3, 4, 5]), "moon": rng.choice(["add", "subtract", "off"])}
    return Rules(**{**options, "tie": rng.choice(["share", "play_on"]), **fixed})


def lopsided_deal(rng, players=4):
    """A fair deal, or one that gives a seat the high cards, the point cards or long suits."""
    spread = rng.choice([1, 4, 15])
    order = rng.choice(
        [lambda card: 0, lambda card: card % 13, lambda card: 13 * is_point(card), lambda card: card / 2]
    )
    pack = sorted(deck(players), key=lambda card: order(card) + spread * rng.random())
    size = len(pack) // players
    hands = [pack[seat * size : (seat + 1) * size] for seat in range(players)]
    rng.shuffle(hands)
    return hands


def moon_hungry(rng, hands):
    """A policy in which the seat with the best cards plays high and the others low, most of the time."""
    shooter = max(range(len(hands)), key=lambda seat: sum(card % 13 for card in hands[seat]))
    noise = rng.choice([0.1, 0.3, 1.0])

    def choose(seat, legal, passing):
        if rng.random() < noise:
            return rng.choice(legal)
        return (max if (seat == shooter) != passing else min)(legal, key=lambda card: card % 13)

    return choose


def random_position(rng, rules=None, moves=None):
    rules = rules or random_rules(rng)
    game = Game(
        rules,
        rng.randrange(2**32),
        deal=lopsided_deal(rng, rules.players),
        pass_direction=rng.choice(rules.pass_cycle),
        scores=[rng.randrange(99) for _ in range(rules.players)],
    )
    for _ in range(rng.randrange(48) if moves is None else moves):
        game.play(rng.choice(game.legal))
    return game


def positions(moves, rules="standard", scores=None):
    """A batch with a game after each of those numbers of random moves, or at the end of its hand."""
    games = [Game(rules, seed, scores=scores) for seed in range(len(moves))]
    for game, count in zip(games, moves, strict=True):
        rng = random.Random(count)
        for _ in range(count):
            if not game.hand_over:
                game.play(rng.choice(game.legal))
    return GameBatch.of(games)


def rigged(hands, plays="", rules="standard", direction="hold", scores=None):
    """A game where each seat holds the named cards; the rest of the deck fills the hands up."""
    named = [cards(hand) for hand in hands] + [[] for _ in range(4 - len(hands))]
    rest = [card for card in range(52) if not any(card in hand for hand in named)]
    random.Random(0).shuffle(rest)
    deal = [hand + [rest.pop() for _ in range(13 - len(hand))] for hand in named]
    game = Game(rules, 0, deal=deal, pass_direction=direction, scores=scores)
    for card in cards(plays):
        game.play(card)
    return game


def observation_parts(observation, view):
    encoding = Encoding(observation, view.rules)
    flat = encoding(view)
    return {name: flat[where].reshape(encoding.shapes[name]).astype(int) for name, where in encoding.slices.items()}


def suit_of(letter, ranks="23456789TJQKA"):
    return " ".join(rank + letter for rank in ranks)


def hearts(*arguments):
    """Run the command in this process; an exception other than an exit is a traceback, and fails the test."""
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def python(code, *arguments, env=None, cwd=None):
    """Run code in a fresh interpreter, which must succeed."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env=env or os.environ, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def refereed(game):
    """A referee that has replayed the game's current hand."""
    hand = HandRecord.of(game)
    referee = Referee(game.rules, hand.deal, hand.pass_direction)
    for card in hand.moves:
        referee.play(card)
    return referee
