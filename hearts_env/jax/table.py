"""The rules, as pure functions of one game. They are a second copy of the engine's, and tests hold them to it.

A set of cards is int32 [4]: one word for each suit, with one bit for each rank. `Rules` are static, so an option that
is off adds nothing to the compiled step.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from hearts_env import cards
from hearts_env.cards import CARDS, RANKS
from hearts_env.rules import DIRECTIONS, PASS_SIZE, PASS_STEPS, Rules

QUEEN_POINTS, ALL_POINTS, JACK_POINTS, NO_TRICK_POINTS = 13, 26, -10, -5
SUITS = np.arange(4, dtype=np.int32)
RANK_BITS = 1 << np.arange(RANKS, dtype=np.int32)


class Table(NamedTuple):
    hands: Array  # [seats, 4], without the cards chosen to pass
    passed: Array  # [seats, 4]
    played: Array  # [seats, 4], the current trick included
    taken: Array  # [seats, 4]
    trick: Array  # [4]
    led: Array  # bool [4]: the suit led, if any
    voids: Array  # bool [seats, 4]: the seat failed to follow that suit
    turn: Array
    passing: Array
    direction: Array  # an index into DIRECTIONS
    scores: Array  # [seats], before this hand
    hand_number: Array
    cycle_position: Array


def card_set(bits: int) -> Any:
    """From the rest of the package's form: an int with one bit for each card."""
    return np.array([bits >> RANKS * suit & cards.ALL_CLUBS for suit in range(4)], np.int32)


CLUBS, HEARTS, QUEEN, JACK = map(card_set, (cards.ALL_CLUBS, cards.ALL_HEARTS, cards.QUEEN, cards.JACK))
POINT_CARDS = HEARTS | QUEEN


def as_mask(sets: Array) -> Array:
    """[..., 4] to bool [..., 52]."""
    return (sets[..., None] & RANK_BITS != 0).reshape(*sets.shape[:-1], CARDS)


def as_sets(masks: Any) -> Array:
    """Bool [..., 52] to [..., 4]."""
    return (masks.reshape(*masks.shape[:-1], 4, RANKS) * RANK_BITS).sum(-1, dtype=np.int32)


def count(sets: Array) -> Array:
    return jax.lax.population_count(sets).sum(-1, dtype=np.int32)


def union(sets: Array) -> Array:
    """The union of the seats' sets, which share no card."""
    return sets.sum(-2, dtype=np.int32)


def select(condition: Array, chosen: Any, other: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, other)


def _scrambled(words: Array) -> Array:
    """MurmurHash3's finaliser."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        words = (words ^ words >> shift) * np.uint32(factor)
    return words


def _holders(rules: Rules, key: Array) -> Array:
    """[52]: each card goes to a seat with a chance in proportion to the cards that the seat still lacks.

    Under `vmap` this runs at every step of every game, for the few that need it. So it does not sort, and it stretches
    64 random bits.
    """

    def give(ends: list[Array], place: Array) -> tuple[list[Array], Array]:
        return [end - (place < end) for end in ends], sum((place >= end).astype(np.int32) for end in ends)

    deck = np.flatnonzero([rules.deck >> card & 1 for card in range(CARDS)])
    first, second = jax.random.bits(key, (2,), np.uint32)
    left = np.arange(len(deck), 0, -1, dtype=np.uint32)
    places = (_scrambled(_scrambled(first + left) ^ second) >> 6) * left >> 26  # even from 0 to left - 1
    ends = [jnp.uint32(rules.hand_size * seat) for seat in range(1, rules.players)]
    seats = jax.lax.scan(give, ends, places)[1]
    return seats if len(deck) == CARDS else jnp.full(CARDS, -1, np.int32).at[deck].set(seats)


def deal(rules: Rules, key: Array, scores: Array, hand_number: Array, cycle_position: Array) -> Table:
    hands = as_sets(_holders(rules, key) == np.arange(rules.players)[:, None])
    cycle_position %= len(rules.pass_cycle)
    direction = jnp.array([rules.direction_code(word) for word in rules.pass_cycle], np.int32)[cycle_position]
    passing, nothing = direction != DIRECTIONS.index("hold"), jnp.zeros_like(hands)
    return Table(
        hands=hands,
        passed=nothing,
        played=nothing,
        taken=nothing,
        trick=nothing[0],
        led=jnp.zeros(4, bool),
        voids=nothing.astype(bool),
        turn=jnp.where(passing, 0, _opener(rules, hands)),
        passing=passing,
        direction=direction,
        scores=scores,
        hand_number=hand_number,
        cycle_position=cycle_position,
    )


def _opening_card(rules: Rules) -> Any:
    return card_set(rules.deck & -rules.deck)


def _opener(rules: Rules, hands: Array) -> Array:
    return count(hands & _opening_card(rules)).argmax().astype(np.int32)


def incoming(rules: Rules, table: Table) -> Array:
    """[seats, 4]: the cards passed to each seat so far."""
    steps = jnp.array([PASS_STEPS[word] for word in DIRECTIONS])[table.direction]
    return table.passed[(np.arange(rules.players) - steps) % rules.players]


def hearts_broken(rules: Rules, table: Table) -> Array:
    return (table.played & (POINT_CARDS if rules.queen_breaks_hearts else HEARTS)).any()


def _if_any(preferred: Array, hand: Array) -> Array:
    return jnp.where(preferred.any(), preferred, hand)


def legal(rules: Rules, table: Table) -> Array:
    """The cards that the seat on turn may choose."""
    hand, first_trick = table.hands[table.turn], ~table.taken.any()
    leads = discards = hand
    if rules.must_break_hearts:
        others = hand & ~(HEARTS if rules.queen_leads_unbroken else POINT_CARDS)
        free = hearts_broken(rules, table) | (rules.hearts_instead_of_queen & (others == QUEEN).all())
        leads = jnp.where(free, hand, _if_any(others, hand))
    leads = jnp.where(first_trick, hand & (CLUBS if rules.open_with_any_club else _opening_card(rules)), leads)
    if not rules.points_on_first_trick:
        discards = jnp.where(first_trick, _if_any(hand & ~POINT_CARDS, hand), hand)
    plays = jnp.where(table.led.any(), _if_any(hand * table.led, discards), leads)
    return jnp.where(table.passing, hand, plays)


def move(rules: Rules, table: Table, card: Array) -> Table:
    """The seat on turn passes or plays `card`, which must be legal."""
    suit, mover = card // RANKS == SUITS, np.arange(rules.players)[:, None] == table.turn
    chosen = mover * suit * (1 << card % RANKS)
    table = table._replace(hands=table.hands & ~chosen)
    return select(table.passing, _pass(rules, table, chosen), _play(rules, table, chosen, suit, mover))


def _pass(rules: Rules, table: Table, chosen: Array) -> Table:
    table = table._replace(passed=table.passed | chosen)
    turn = table.turn + (count(table.passed[table.turn]) == PASS_SIZE)
    hands = table.hands | incoming(rules, table)
    exchanged = table._replace(hands=hands, turn=_opener(rules, hands), passing=jnp.bool_(False))
    return select(turn < rules.players, table._replace(turn=turn), exchanged)


def _play(rules: Rules, table: Table, chosen: Array, suit: Array, mover: Array) -> Table:
    led = jnp.where(table.led.any(), table.led, suit)
    played, trick = table.played | chosen, table.trick | union(chosen)
    table = table._replace(played=played, voids=table.voids | (mover & led & ~suit))
    winner = ((played & trick) * led).max(1).argmax().astype(np.int32)  # a higher rank is a higher bit
    taken = table.taken | (np.arange(rules.players)[:, None] == winner) * trick
    return select(
        count(trick) < rules.players,
        table._replace(trick=trick, led=led, turn=(table.turn + 1) % rules.players),
        table._replace(trick=jnp.zeros_like(trick), led=jnp.zeros_like(led), turn=winner, taken=taken),
    )


def hand_over(rules: Rules, table: Table) -> Array:
    return (union(table.taken) == card_set(rules.deck)).all(-1)


def trick_points(rules: Rules, taken: Array) -> Array:
    """What taking those cards costs, moon shots aside."""
    points = count(taken & HEARTS) + QUEEN_POINTS * count(taken & QUEEN)
    return points + JACK_POINTS * count(taken & JACK) if rules.jack_bonus else points


def hand_points(rules: Rules, table: Table) -> Array:
    """[..., seats]: what the hand adds to the scores, and zeros until it is over."""
    shooter = (table.taken & POINT_CARDS == POINT_CARDS).all(-1) & (rules.moon != "off")
    for_moon = jnp.where(shooter, -2 * ALL_POINTS, 0) + (ALL_POINTS if rules.moon == "add" else 0)
    for_no_trick = jnp.where(table.taken.any(-1), 0, NO_TRICK_POINTS * rules.no_trick_bonus)
    points = trick_points(rules, table.taken) + jnp.where(shooter.any(-1, keepdims=True), for_moon, for_no_trick)
    return points * hand_over(rules, table)[..., None]


def winners(rules: Rules, totals: Array) -> Array:
    """Bool [seats], from the totals after a hand: all False if the game goes on."""
    lowest = totals == totals.min()
    decided = (lowest.sum() == 1) | (rules.tie == "share")
    return lowest & decided & (totals.max() >= math.ceil(rules.target_score))
