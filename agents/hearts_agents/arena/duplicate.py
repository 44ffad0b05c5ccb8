"""One block of duplicate deals: each is played in every seating of the lineup and gives one sample."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import Agent, BatchedAgent
from hearts_agents.arena.behaviour import BEHAVIOURS, behaviour_of
from hearts_agents.arena.episodes import play_episodes
from hearts_agents.loading import AgentLike, make_agent, name_of
from hearts_agents.play_out import Seating
from hearts_env.errors import one_of
from hearts_env.game import Game
from hearts_env.game_batch import GameBatch
from hearts_env.rules import DIRECTIONS, Rules
from hearts_env.seeds import derive_seed, seed_for

AGENT, OPPONENT = range(2)
# Blocks are the same for any worker count. The first is small, to time the agents before starting workers.
FIRST_BLOCK, BLOCK = 12, 60
_DEALS_STREAM, _AGENTS_STREAM, _REPLACEMENTS_STREAM = 100, 101, 102  # apart from training's
Samples = NDArray[np.float64]  # one per deal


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


def blocks(deals: int) -> Iterator[range]:
    yield range(min(deals, FIRST_BLOCK))
    for start in range(FIRST_BLOCK, deals, BLOCK):
        yield range(start, min(deals, start + BLOCK))


@dataclass(frozen=True)
class Match:
    agent: AgentLike
    opponent: AgentLike
    rules: Rules
    lineup: str
    whole_games: bool
    seed: int
    keep_hands: bool = False
    skip_forced: bool = False
    on_illegal: str = "raise"


@dataclass
class Block:
    """Samples per deal, and totals per side (AGENT, OPPONENT)."""

    samples: dict[str, Samples]
    seat_hands: NDArray[np.int64]  # [sides]
    behaviour: NDArray[np.int64]  # [sides, BEHAVIOURS]
    ranks: NDArray[np.float64]  # how often the agent's seats finished a game in each place
    moves: NDArray[np.int64]  # [sides]
    seconds: NDArray[np.float64]  # [sides]
    illegal: NDArray[np.int64]  # [sides]
    episodes: list[tuple[list[str], list[Game]]]  # if kept: the seats' names and each finished hand


def _seeded(agent: AgentLike, seed: int) -> Agent:
    loaded = make_agent(agent, seed)
    if loaded is agent and isinstance(loaded, BatchedAgent):
        loaded.reseed(seed)
    return loaded


def _dealt(match: Match, deals: range, copies: int) -> GameBatch:
    seed, positions = seed_for(match.seed, _DEALS_STREAM, deals.start), 0 if match.whole_games else np.array(deals)
    return GameBatch(len(deals), match.rules, seed, cycle_position=positions)[np.arange(len(deals)).repeat(copies)]


def play_block(match: Match, deals: range) -> Block:
    rules, lineup, named = match.rules, seatings(match.lineup, match.rules.players), (match.agent, match.opponent)
    seats = np.tile(lineup, (len(deals), 1))
    seating = Seating(
        [
            _seeded(agent, derive_seed(match.seed, _AGENTS_STREAM, deals.start, side))
            for side, agent in enumerate(named)
        ],
        seats,
        seed=seed_for(match.seed, _REPLACEMENTS_STREAM, deals.start),
        names=list(map(name_of, named)),
        skip_forced=match.skip_forced,
        on_illegal=match.on_illegal,
    )
    sides = np.stack([seats == AGENT, seats == OPPONENT])  # [sides, games, seats]
    points = np.zeros((len(DIRECTIONS), *seats.shape), np.int64)
    hands = np.zeros((len(DIRECTIONS), len(seats)), np.int64)
    behaviour = np.zeros((2, len(BEHAVIOURS)), np.int64)
    kept: list[list[Game]] = [[] for _ in seats] if match.keep_hands else []
    games = _dealt(match, deals, len(lineup))
    for rows, finished in play_episodes(games, seating, match.whole_games):
        direction = (finished.pass_direction[:, None] == DIRECTIONS).argmax(1)
        points[direction, rows] += finished.hand_points
        hands[direction, rows] += 1
        behaviour += np.einsum("xts,tsb->xb", sides[:, rows], behaviour_of(finished))
        for index, row in enumerate(rows) if kept else ():
            kept[row].append(finished.game(index))

    def per_deal(per_game: Samples) -> Samples:
        by_deal = per_game.reshape(len(deals), -1)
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
    ranks = np.zeros(rules.players)
    if match.whole_games:
        places = _places(points.sum(0))
        samples["win_rate"] = per_deal((places[:, :, 0] * sides[AGENT]).sum(1) * games.winners.any(1))
        samples["mean_rank"] = per_deal(side_means(places @ np.arange(1.0, rules.players + 1))[AGENT])
        ranks = places[sides[AGENT]].sum(0)
    return Block(
        samples,
        (sides * hands.sum(0)[:, None]).sum((1, 2)),
        behaviour,
        ranks,
        np.array([player.moves for player in seating.players]),
        np.array([player.seconds for player in seating.players]),
        np.array([player.illegal for player in seating.players]),
        [([seating.players[side].name for side in seats[row]], played) for row, played in enumerate(kept)],
    )


def _places(totals: NDArray[np.int64]) -> NDArray[np.float64]:
    """[games, seats, places]: each seat's share of each finishing place. Tied seats split theirs."""
    ahead = (totals[:, None, :] < totals[:, :, None]).sum(2)[..., None]
    tied = (totals[:, None, :] == totals[:, :, None]).sum(2)[..., None]
    place = np.arange(totals.shape[1])
    return ((ahead <= place) & (place < ahead + tied)) / tied
