"""Blocks of duplicate deals: each deal is played in every seating of the lineup and gives one sample."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearts_agents.arena.behaviour import BEHAVIOURS, behaviour_of
from hearts_agents.arena.entrants import Entrant, Side
from hearts_agents.arena.episodes import play_episodes
from hearts_agents.turns import Player, Table
from hearts_agents.usage import NO_USAGE, Usage
from hearts_env.errors import one_of
from hearts_env.game import Game
from hearts_env.game_batch import GameBatch
from hearts_env.rules import DIRECTIONS, Rules
from hearts_env.seeds import derive_seed, seed_for

AGENT, OPPONENT = range(2)
# Blocks are the same for any worker count. The first is small, to time the agents before starting workers.
FIRST_BLOCK, BLOCK = 12, 60
_MOST_BLOCKS_AT_ONCE = 6
_DEALS_STREAM, _AGENTS_STREAM, _REPLACEMENTS_STREAM, _MIXTURE_STREAM = 100, 101, 102, 103  # apart from training's
Samples = NDArray[np.float64]  # one per deal
Integers = NDArray[np.int64]


def lineups(players: int) -> list[str]:
    return [*(f"{ours}v{players - ours}" for ours in range(1, players)), "all"]


def default_lineup(players: int) -> str:
    return f"{players // 2}v{players - players // 2}"


def seatings(lineup: str, players: int) -> NDArray[np.int64]:
    """Every way to seat the lineup: AGENT or OPPONENT in each seat."""
    one_of(f"lineup for {players} players", lineup, lineups(players))
    sizes = range(1, players) if lineup == "all" else [int(lineup[0])]
    teams = [team for size in sizes for team in itertools.combinations(range(players), size)]
    return np.array([[AGENT if seat in team else OPPONENT for seat in range(players)] for team in teams], np.int64)


def blocks(deals: range, width: int = 1) -> Iterator[range]:
    """The fixed blocks that make up `deals`, or after the first, `width` of them at a time."""
    if deals.start == 0:
        yield deals[:FIRST_BLOCK]
        deals = deals[FIRST_BLOCK:]
    yield from (deals[start : start + width * BLOCK] for start in range(0, len(deals), width * BLOCK))


@dataclass(frozen=True)
class Match:
    agent: Entrant
    opponents: Side
    rules: Rules
    lineup: str
    whole_games: bool
    seed: int
    keep_hands: bool = False
    skip_forced: bool = False
    on_illegal: str = "raise"

    @property
    def entrants(self) -> list[Entrant]:
        return [self.agent, *self.opponents.members]

    @property
    def width(self) -> int:
        """Blocks to play at once. An agent that gets one seating of a deal at a time then still gets large batches."""
        if all(entrant.rowwise for entrant in self.entrants) or self.on_illegal != "raise":  # counted block by block
            return 1
        return min(_MOST_BLOCKS_AT_ONCE, len(seatings(self.lineup, self.rules.players)))


@dataclass
class Block:
    """Samples per deal, and totals per side (AGENT, OPPONENT)."""

    samples: dict[str, Samples]
    seat_hands: NDArray[np.int64]  # [sides]
    behaviour: NDArray[np.int64]  # [sides, BEHAVIOURS]
    ranks: NDArray[np.float64]  # how often the agent's seats finished a game in each place
    moves: NDArray[np.float64]  # [sides]
    seconds: NDArray[np.float64]  # [sides]
    illegal: NDArray[np.float64]  # [sides]
    usage: list[Usage]  # [sides]
    episodes: list[tuple[list[str], list[Game]]]  # if kept: the seats' names and each finished hand


def play_deals(match: Match, deals: range) -> list[Block]:
    """Each block in `deals`. They are played together."""
    rules, lineup, parts = match.rules, seatings(match.lineup, match.rules.players), list(blocks(deals))
    games = GameBatch.of(block_games(match, part, len(lineup)) for part in parts)
    points = np.zeros((len(DIRECTIONS), len(games), rules.players), np.int64)
    hands = np.zeros((len(DIRECTIONS), len(games)), np.int64)
    behaviour = np.zeros((len(games), rules.players, len(BEHAVIOURS)), np.int64)
    kept: list[list[Game]] = [[] for _ in range(len(games))] if match.keep_hands else []
    with contextlib.ExitStack() as stack:
        players = _players(match, parts, stack)
        table = _table(match, parts, lineup, players)
        for rows, finished in play_episodes(games, table, match.whole_games):
            direction = (finished.pass_direction[:, None] == DIRECTIONS).argmax(1)
            points[direction, rows] += finished.hand_points
            hands[direction, rows] += 1
            behaviour[rows] += behaviour_of(finished)
            for index, row in enumerate(rows) if kept else ():
                kept[row].append(finished.game(index))
    seats, won, counted, played = table.seats, np.asarray(games.winners.any(1)), set[Player](), []
    episodes = [([table.players[index].name for index in seats[row]], hands) for row, hands in enumerate(kept)]
    for part, (agent, *opponents) in zip(parts, players, strict=True):
        own = slice((part.start - deals.start) * len(lineup), (part.stop - deals.start) * len(lineup))
        sides = np.tile([lineup == AGENT, lineup == OPPONENT], (1, len(part), 1))  # [sides, games, seats]
        samples, ranks = _samples(len(part), sides, points[:, own], hands[:, own], won[own], match.whole_games)
        totals, usage = np.zeros((3, 2)), [NO_USAGE] * 2
        for side, player in [(AGENT, agent), *((OPPONENT, opponent) for opponent in opponents)]:
            if player not in counted:
                totals[:, side] += player.moves, player.seconds, player.illegal
                usage[side] += player.usage
                counted.add(player)
        seat_hands = (sides * hands[:, own].sum(0)[:, None]).sum((1, 2))
        conduct = np.einsum("xts,tsb->xb", sides, behaviour[own])
        played.append(Block(samples, seat_hands, conduct, ranks, totals[0], totals[1], totals[2], usage, episodes[own]))
    return played


def block_games(match: Match, deals: range, copies: int) -> GameBatch:
    seed, positions = seed_for(match.seed, _DEALS_STREAM, deals.start), 0 if match.whole_games else np.array(deals)
    return GameBatch(len(deals), match.rules, seed, cycle_position=positions)[np.arange(len(deals)).repeat(copies)]


def _players(match: Match, parts: Sequence[range], stack: contextlib.ExitStack) -> list[list[Player]]:
    """For each block, each entrant's player. One that wants large calls plays all blocks, in one call."""

    def player(index: int, entrant: Entrant, part: range) -> Player:
        seed = derive_seed(match.seed, _AGENTS_STREAM, part.start, index)
        return Player(entrant.name, stack.enter_context(entrant.seeded(seed)))

    entrants = list(enumerate(match.entrants))
    first = [player(index, entrant, parts[0]) for index, entrant in entrants]
    later = [
        [first[index] if own.concurrent or not own.rowwise else player(index, own, part) for index, own in entrants]
        for part in parts[1:]
    ]
    return [first, *later]


def _table(match: Match, parts: Sequence[range], lineup: Integers, players: list[list[Player]]) -> Table:
    # Entrant by entrant, so that a block's players move in the same order whatever is played beside it.
    different, seats = list(dict.fromkeys(itertools.chain(*zip(*players, strict=True)))), []
    for part, own in zip(parts, players, strict=True):
        # A seat's opponent is drawn once for all seatings of a deal, which keeps that luck out of their comparison.
        rng, shares = np.random.default_rng(seed_for(match.seed, _MIXTURE_STREAM, part.start)), match.opponents.shares
        drawn = rng.choice(len(shares), (len(part), 1, match.rules.players), p=shares)
        seats.append(np.array(list(map(different.index, own)))[np.where(lineup == AGENT, 0, 1 + drawn)])
    return Table(
        different,
        np.concatenate(seats).reshape(-1, match.rules.players),
        seed=seed_for(match.seed, _REPLACEMENTS_STREAM, parts[0].start),
        skip_forced=match.skip_forced,
        on_illegal=match.on_illegal,
    )


def _samples(
    deals: int,
    sides: NDArray[np.bool_],
    points: Integers,
    hands: Integers,
    won: NDArray[np.bool_],
    whole_games: bool,
) -> tuple[dict[str, Samples], NDArray[np.float64]]:
    """A Block's samples and ranks, from the points [directions, games, seats] and hands [directions, games]."""

    def per_deal(per_game: Samples) -> Samples:
        by_deal = per_game.reshape(deals, -1)
        # Rounding drops the float error that would keep equal sides from cancelling exactly.
        return np.round(np.nansum(by_deal, 1) / (~np.isnan(by_deal)).sum(1), 10) + 0.0

    def side_means(per_seat: NDArray[np.int64] | Samples) -> Samples:
        return (sides * per_seat).sum(2) / sides.sum(2)

    with np.errstate(invalid="ignore"):  # a direction that a deal never meets gives no sample
        ours, theirs = side_means(points.sum(0)) / hands.sum(0)
        samples = {"points": per_deal(ours), "opponent_points": per_deal(theirs), "margin": per_deal(theirs - ours)}
        for code, direction in enumerate(DIRECTIONS):
            ours, theirs = side_means(points[code]) / hands[code]
            samples[direction] = per_deal(theirs - ours)
    ranks = np.zeros(sides.shape[2])
    if whole_games:
        places = _places(points.sum(0))
        samples["win_rate"] = per_deal((places[:, :, 0] * sides[AGENT]).sum(1) * won)
        samples["mean_rank"] = per_deal(side_means(places @ np.arange(1.0, len(ranks) + 1))[AGENT])
        ranks = places[sides[AGENT]].sum(0)
    return samples, ranks


def _places(totals: NDArray[np.int64]) -> NDArray[np.float64]:
    """[games, seats, places]: each seat's share of each finishing place. Tied seats split theirs."""
    ahead = (totals[:, None, :] < totals[:, :, None]).sum(2)[..., None]
    tied = (totals[:, None, :] == totals[:, :, None]).sum(2)[..., None]
    place = np.arange(totals.shape[1])
    return ((ahead <= place) & (place < ahead + tied)) / tied
