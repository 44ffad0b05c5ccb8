"""Odd inputs for every public way into a kernel. Each must work or raise a HeartsError, and never read out of bounds.

NUMBA_BOUNDSCHECK=1 python tests/fuzz.py --inputs 100000
"""

import collections
import dataclasses
import faulthandler
import random
import warnings

import click
import gymnasium
import numba
import numpy as np

import hearts_env
from hearts_agents import Seating, action_values, load, play_out
from hearts_env import (
    BatchEnv,
    Encoding,
    Game,
    GameBatch,
    HeartsError,
    Rules,
    SeatTrajectories,
    ViewBatch,
    sample_games,
)
from hearts_env.observations import ENCODINGS
from hearts_env.records import HandRecord, Record, to_arrays
from helpers import lopsided_deal, random_position, random_rules

JUNK = [
    None,
    True,
    -1,
    0,
    3,
    5,
    52,
    64,
    2**63,
    -(2**63),
    10**30,
    1.5,
    float("nan"),
    "",
    "QS",
    b"x",
    [],
    [[]],
    {},
    (0, 0),
]
DTYPES = [np.int8, np.uint8, np.int32, np.int64, np.uint64, np.float32, bool, object, ">i8"]
AGENTS = ["random", "duck", "heuristic", "expert", "shooter:noise=0.3", "search:samples=2"]
NETWORKS = ["champion", "champion+search:samples=2,first_trick=1", "champion+search:samples=2,inference=true"]


class Fuzzer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.agents = {name: load(name, seed) for name in AGENTS + NETWORKS}

    def odd(self, good):
        """`good`, or something more or less like it."""
        rng, roll = self.rng, self.rng.random()
        if roll < 0.25:
            return good
        if roll < 0.4 or not isinstance(good, tuple | list | np.ndarray) or not len(good):
            return rng.choice([*JUNK, rng.randrange(-3, 56)])
        if isinstance(good, np.ndarray):
            changed = good.copy()
            changed.flat[rng.randrange(good.size)] = rng.choice([-1, 0, 1, 4, 51, 52, 64, 127, rng.randrange(52)])
            cast = changed.astype(rng.choice(DTYPES))
            return rng.choice(
                [changed, changed, cast, changed[1:], changed[None], changed[::-1], changed.T, cast.tolist()]
            )
        items, place = list(good), rng.randrange(len(good))
        replacement = [self.odd(items[place])] if roll < 0.7 else [rng.randrange(52)]
        items[place : place + 1] = rng.choice([replacement, replacement, [], [items[place]] * 2])
        return tuple(items)

    def game(self):
        rules = Rules() if self.rng.random() < 0.3 else random_rules(self.rng)
        game = random_position(self.rng, rules, self.rng.choice([None, self.rng.randrange(16)]))
        while (self.rng.random() < 0.1 and not game.hand_over) or (len(game.view().plays) > 44 and not game.hand_over):
            game.play(game.legal[0])
        return game

    def games(self, game):
        return GameBatch.of([game, Game(game.rules, self.rng.randrange(99)), game])

    def agent(self, game):
        return self.agents[self.rng.choice(AGENTS + NETWORKS * (game.rules == Rules()))]

    def view(self, game):
        """Often one that is nearly possible, since those get furthest."""
        rng = self.rng
        view = game.view(rng.choice([game.turn, game.turn, rng.randrange(game.rules.players)]))
        if (roll := rng.random()) < 0.15:
            return dataclasses.replace(view, legal=rng.choice([view.hand, view.hand[:1], ()]))
        if roll < 0.55:  # two cards change places throughout
            first, second = rng.sample(range(52), 2)
            swap = lambda card: {first: second, second: first}.get(card, card)  # noqa: E731
            changes = {name: tuple(map(swap, getattr(view, name))) for name in ("hand", "legal", "passed", "received")}
            return dataclasses.replace(view, plays=tuple((seat, swap(card)) for seat, card in view.plays), **changes)
        if roll < 0.65:
            other = rng.choice([{"rules": random_rules(rng, players=game.rules.players)}, {"pass_direction": "right"}])
            return dataclasses.replace(view, **other)
        name = rng.choice(dataclasses.fields(view)).name
        return dataclasses.replace(view, **{name: self.odd(getattr(view, name))})

    def finish(self, games):
        """Whatever was let in must be playable, and must encode."""
        games.views().encode(self.rng.choice(ENCODINGS), "int8")
        play_out(games, self.agents["expert"])
        assert games.hand_over.all()
        games.next_hand()

    def try_act(self, game):
        view = self.view(game)
        assert self.agent(game).act(view) in view.legal

    def try_probabilities(self, game):
        self.rng.choice([self.agent(game).probabilities, lambda view: action_values([view], "expert", 2)])(
            self.view(game)
        )

    def try_encode(self, game):
        Encoding(self.rng.choice(ENCODINGS), game.rules, self.rng.choice(["int8", "float32"]))(self.view(game))

    def try_sample(self, game):
        self.finish(GameBatch.of(sample_games(self.view(game), 2, 0)))

    def try_sample_with_odds(self, game):
        shapes = {"beliefs": (game.rules.players, 52), "pass_odds": (52,)}
        odds = {
            name: self.odd(np.full(shape, self.rng.choice([0, 1e-300, 1, 1, 1e300])))
            for name, shape in shapes.items()
            if self.rng.random() < 0.6
        }
        seed = self.odd(np.zeros(1, np.int64)) if self.rng.random() < 0.3 else 0
        self.finish(GameBatch.sample(game.view(self.rng.randrange(3)), 2, seed, **odds))

    def try_view_batch(self, game):
        views = ViewBatch.of([game.view(), self.view(game)])[self.odd(np.array([1, 0]))]
        if isinstance(views, ViewBatch):
            self.agent(game).act_batch(
                views.with_scores(self.odd(views.scores) if self.rng.random() < 0.3 else views.scores)
            )
            assert len(views.plays) == len(views.trivial) == len(views.distinct()) == len(views.received)

    def try_game(self, game):
        arranged = {
            "deal": lopsided_deal(self.rng, game.rules.players),
            "scores": game.scores,
            "pass_direction": "left",
        }
        name = self.rng.choice(list(arranged))
        started = Game(game.rules, 0, **arranged | {name: self.odd(arranged[name])})
        self.finish(GameBatch.of([started]))
        game.clone().play(self.odd(game.legal[0] if game.legal else 0))

    def try_new_batch(self, game):
        rows = np.arange(2)
        options = {"scores": np.array([game.scores] * 2), "hand_number": rows, "cycle_position": rows}
        options |= {"deals": [lopsided_deal(self.rng, game.rules.players), None], "pass_direction": "hold", "seed": 1}
        name = self.rng.choice(list(options))
        self.finish(GameBatch(2, game.rules, **options | {name: self.odd(options[name])}))

    def try_batch_methods(self, game):
        games, rows = self.games(game), np.array([2, 0])
        calls = [
            lambda: games.play(self.odd(games.legal.argmax(1))),
            lambda: self.agent(game).act_batch(games.views(self.odd(games.turn))),
            lambda: self.finish(games[self.odd(rows)]),
            lambda: games.game(self.odd(1)).view(self.odd(0)),
            lambda: games.__setitem__(self.odd(rows), self.odd(game)),
            lambda: games.abandon(self.odd(rows)),
            lambda: games.restart(self.odd(rows), scores=self.odd(games.scores)),
            lambda: games.next_hand(self.odd(rows), deals=self.odd([None] * 3)),
            games.take_back_passes,
            games.take_back_plays,
            lambda: Encoding("clues", game.rules).observe(games, self.odd(games.turn)),
            lambda: self.finish(GameBatch.sample(games.views(self.rng.randrange(3)), 2, 0)),
        ]
        for call in self.rng.choices(calls, k=3):
            call()
        self.finish(games)

    def try_play_out(self, game):
        def seldom_odd(good):  # a hand has many moves, and some hands must get to their end
            return self.odd(good) if self.rng.random() < 0.1 else good

        agent = type("Odd", (), {"act": lambda _, view: seldom_odd(view.legal[0])})()
        if self.rng.random() < 0.7:
            agent.act_batch = lambda views: seldom_odd(views.legal.argmax(1))
        seats = self.odd(np.resize([0, 1, -1], (3, game.rules.players)))
        seating = Seating([agent, self.agents["duck"]], seats, on_illegal=self.rng.choice(["raise", "replace"]))
        games = self.games(game)
        play_out(games, seating, on_play=lambda *_: self.rng.random() < 0.1 and games.restart())
        if self.rng.random() < 0.5:
            seating.end_hands(games, self.odd([0]))
        else:
            seating.reseat(self.odd([0]), self.odd([0] * game.rules.players))

    def try_batch_env(self, game):
        options = {"episode": self.rng.choice(["hand", "game"]), "on_illegal": self.rng.choice(["raise", "forfeit"])}
        env = BatchEnv(3, game.rules, 0, reward="trick", **options)
        env.load(self.games(game) if self.rng.random() < 0.8 else self.odd(game))
        env.step(self.odd(env.sample_actions()))
        env.view(self.odd(0), self.odd(0))
        env.state()

    def try_aec(self, game):
        env = hearts_env.env(game.rules, "game", on_illegal="forfeit")
        env.reset(
            0, {"deals": self.odd([lopsided_deal(self.rng, game.rules.players)]), "scores": self.odd(game.scores)}
        )
        env.step(self.odd(env.last()[0]["action_mask"].argmax()))
        env.observe(self.rng.choice(env.possible_agents))

    def try_vector_env(self, game):
        env = gymnasium.make_vec("Hearts-v0", 2, rules=game.rules, autoreset_mode="next_step", max_episode_steps=1)
        env.reset(seed=self.odd([0, 1]))
        for _ in range(2):
            env.step(self.odd(env.action_masks().argmax(1)))
        env.reset(options={"reset_mask": self.odd(np.array([True, False]))})

    def try_record(self, game):
        hand = HandRecord.of(game)
        name = self.rng.choice(["deal", "plays", "pass_direction"])
        changed = getattr(hand, name) if name == "plays" and not hand.plays else self.odd(getattr(hand, name))
        if name != "plays" or isinstance(changed, tuple):
            to_arrays(
                [
                    Record(
                        game.rules,
                        "hand",
                        ("",) * game.rules.players,
                        (dataclasses.replace(hand, **{name: changed}),),
                        unfinished=True,
                    )
                ]
            )

    def try_trajectories(self, game):
        SeatTrajectories(
            self.odd(np.zeros((2, 3), int)), self.odd(np.zeros((2, 3, 4))), np.ones((2, 3), bool)
        ).returns()


def fuzz(inputs, seed):
    """How often each way in accepted its input, and refused it."""
    fuzzer, counts = Fuzzer(seed), collections.Counter()
    ways = [name for name in dir(Fuzzer) if name.startswith("try_")]
    with warnings.catch_warnings(action="ignore"):
        for number in range(inputs):
            if number % len(ways) == 0:
                game = fuzzer.game()
            try:
                getattr(fuzzer, way := ways[number % len(ways)])(game)
                counts[way, "accepted"] += 1
            except HeartsError as error:
                # An agent's failure is wrapped, so look for an IndexError inside too.
                assert not isinstance(error.__cause__, IndexError), (way, number)
                counts[way, "refused"] += 1
    return counts


@click.command(help=__doc__)
@click.option("--inputs", default=100_000)
@click.option("--seed", default=0)
def main(inputs, seed):
    faulthandler.enable()
    assert numba.config.BOUNDSCHECK, "Set NUMBA_BOUNDSCHECK=1."
    counts = fuzz(inputs, seed)
    for way in sorted({way for way, _ in counts}):
        print(f"{way:<26}{counts[way, 'accepted']:>8,} accepted{counts[way, 'refused']:>8,} refused")


if __name__ == "__main__":
    main()
