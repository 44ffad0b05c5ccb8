"""The JAX env beside the engine, compared after every move."""

import jax
import numpy as np

from hearts_env import BatchEnv, Encoding, GameBatch
from hearts_env.jax import Hearts, from_games
from helpers import lopsided_deal, random_rules


def random_variant(rng, **fixed):
    """Random rules, with a random pass cycle and target too."""
    players = fixed.pop("players", None) or rng.choice([3, 4, 5])
    directions = ["hold", "left", "right"] + ["across"] * (players == 4)
    cycle = rng.choices(directions, k=rng.randint(1, 6))
    options = {"pass_cycle": cycle, "target_score": rng.choice([0.5, 26, 37.5, 100, 10**9])}
    return random_rules(rng, players=players, **options | fixed)


def hard_games(rng, rules, size):
    """Lopsided deals, with scores near the target or tied, and some games at the hand limit."""
    numbers, target = np.random.default_rng(rng.randrange(2**32)), int(rules.target_score)
    near = target - numbers.choice([1, 2, 14, 27], (size, rules.players))
    anywhere = numbers.integers(-target - 50, target + 1, (size, rules.players))
    return GameBatch(
        size,
        rules,
        rng.randrange(2**32),
        deals=[lopsided_deal(rng, rules.players) for _ in range(size)],
        scores=np.where(numbers.random((size, 1)) < 0.5, near, anywhere),
        hand_number=numbers.choice([0, 3, rules.hand_limit - 2, rules.hand_limit - 1], size),
        cycle_position=numbers.integers(0, 100, size),
    )


def hungry_cards(numbers, games, shooters):
    """The shooter plays high and the others low, so that moons are common. Every third game is played at random."""
    sign = np.where((games.turn == shooters) != games.passing, 1, -1) * (np.arange(len(games)) % 3 != 0)
    liking = sign[:, None] * (np.arange(52) % 13) + 3 * numbers.random((len(games), 52))
    return np.where(games.legal, liking, -np.inf).argmax(1)


def same(name, ours, engines):
    assert np.shape(ours) == np.shape(engines), name
    wrong = np.argwhere(np.asarray(ours) != engines)
    assert not len(wrong), f"{name} differs at {wrong[:5].tolist()}"


class Comparison:
    """The two deal differently, so the engine is given each hand that JAX deals in the middle of a game."""

    def __init__(self, rules, episode="hand", reward=None):
        self.rules, self.episode, self.reward = rules, episode, reward
        self.encoding = Encoding("compact", rules, "int8")
        env = Hearts(rules, episode=episode, reward=reward)

        @jax.jit
        def step(state, cards, key, seats):
            state = jax.vmap(env.step)(state, cards, jax.random.split(key, len(cards)))
            return state, jax.vmap(env._observe)(state, seats), state.hands, state.scores

        self.step = step

    def run(self, games, seed, steps=70):
        """Returns how many hands, moons, wins and truncations it met."""
        numbers, size, whole_games = np.random.default_rng(seed), len(games), self.episode == "game"
        payer = BatchEnv(size, self.rules, dtype="int8", episode=self.episode, reward=self.reward)
        state, shooters = from_games(games, self.episode), (games.hands @ (np.arange(52) % 13)).argmax(1)
        met = dict.fromkeys(["hands", "moons", "wins", "truncations"], 0)
        self.check(state, games)
        for key in jax.random.split(jax.random.key(seed), steps):
            cards, seats = hungry_cards(numbers, games, shooters), numbers.integers(0, self.rules.players, size)
            playing = ~games.hand_over
            payer.load(games)
            paid = payer.step(np.where(playing, cards, payer.sample_actions()))
            games.play(cards)
            state, observations, hands, scores = self.step(state, cards, key, seats)
            assert np.allclose(state.rewards, paid.rewards * playing[:, None], rtol=0, atol=1e-5), "rewards differ"
            ended = playing & games.hand_over
            for name, flags in zip(
                met, (True, games.moon_shooter >= 0, games.winners.any(1), paid.truncated), strict=True
            ):
                met[name] += int((ended & flags).sum())
            if whole_games and (going_on := ended & ~games.over).any():
                held, deals = np.asarray(hands), [None] * size
                for row in np.flatnonzero(going_on):
                    deals[row] = [np.flatnonzero(hand).tolist() for hand in held[row]]
                games.next_hand(deals=deals)
            self.check(state, games)
            same("another seat's observation", observations, self.encoding.observe(games, seats)[0])
            same("hands", hands, games.hands)
            same("scores", scores, games.scores)
        return met

    def check(self, state, games):
        done = games.hand_over
        truncated = games.over & ~games.winners.any(1) & (self.episode == "game")
        same("current_player", state.current_player, games.turn)
        same("observation", state.observation, self.encoding.observe(games, games.turn)[0])
        same("legal_action_mask", state.legal_action_mask, games.legal | done[:, None])
        same("terminated", state.terminated, done & ~truncated)
        same("truncated", state.truncated, truncated)
