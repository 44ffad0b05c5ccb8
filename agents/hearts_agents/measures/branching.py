"""What each of an agent's cards cost: wherever the reference would play another, that one is played out too."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import Cards, LoadedAgent
from hearts_agents.arena.duplicate import Match, block_games, blocks
from hearts_agents.measures.decisions import PASSING, Groups, kinds_of, situations_of
from hearts_agents.play_out import OPEN, Seating, play_out
from hearts_agents.usage import Meter, Usage
from hearts_env.game_batch import GameBatch
from hearts_env.rows import Rows
from hearts_env.seeds import derive_seed

NO_CHOICE = -1  # in `kinds` and `situations`
_AGENTS_STREAM = 110


@dataclass(frozen=True)
class Branches:
    """A row for each deal in each seat. The columns are a hand's decisions: the pass, then a card for each trick."""

    finished: GameBatch
    seats: NDArray[np.int64]  # [rows]: the agent's
    gaps: NDArray[np.int64]  # the seat's points after the reference's choice, less those after the agent's
    differs: NDArray[np.bool_]
    kinds: Groups
    situations: Groups
    calls: int
    illegal: int
    usage: Usage
    reference_usage: Usage


def play_branches(match: Match, deals: range) -> Branches:
    """The deals of `evaluate`, with the agent in each seat in turn. The match's opponent is the reference."""
    players = match.rules.players
    dealt = GameBatch.of(block_games(match, block, 1) for block in blocks(deals))
    deal_of, seats = np.divmod(np.arange(len(deals) * players), players)
    own = seats[:, None] == np.arange(players)
    seeds = [derive_seed(match.seed, _AGENTS_STREAM, deals.start, purpose) for purpose in range(3)]
    games = dealt[deal_of]
    with match.agent.seeded(seeds[0]) as agent, match.entrants[1].seeded(seeds[1]) as reference:
        ours = Seating(
            [agent], np.where(own, 0, OPEN), seed=seeds[2], skip_forced=match.skip_forced, on_illegal=match.on_illegal
        )
        theirs = Seating([reference], np.where(own, OPEN, 0))
        positions, rows, cards = _play_hands(games, ours, theirs)
        with Meter() as meter:
            other, after_other = _play_other_cards(positions, cards, reference)
            play_out(dealt, reference)

    views, decisions = positions.views(), 1 + match.rules.hand_size
    columns = 1 + views.play_count // players
    kinds, situations = np.full((2, len(games), decisions), NO_CHOICE)
    passes = games.pass_direction != "hold"
    kinds[passes, 0] = situations[passes, 0] = PASSING
    kinds[rows, columns], situations[rows, columns] = kinds_of(views), situations_of(views)

    # The seat's points if the reference takes over at each decision. After the last, that is the hand as it went.
    points, differs = np.zeros((len(games), decisions + 1), np.int64), np.zeros(kinds.shape, bool)
    points[:, 0], differs[:, 0] = dealt.hand_points[deal_of, seats], (games.passed != dealt.passed[deal_of])[own].any(1)
    points[rows[other], columns[other]], differs[rows, columns] = after_other, other
    points[:, -1] = games.hand_points[own]
    # Where both choose alike, it makes no difference whether the reference takes over now or at the next decision.
    for column in reversed(range(decisions)):
        points[:, column] = np.where(differs[:, column], points[:, column], points[:, column + 1])
    (player,) = ours.players
    counts = player.moves, player.illegal, player.usage, theirs.players[0].usage + meter.usage
    return Branches(games, seats, -np.diff(points), differs, kinds, situations, *counts)


def _play_hands(games: GameBatch, ours: Seating, theirs: Seating) -> tuple[GameBatch, Rows, Cards]:
    """Each position in a trick where the agent had a choice, with its row and the card that it chose."""
    met = []
    play_out(games, theirs)
    while not games.hand_over.all():  # the agent is asked for all rows at once, so that slow decisions can overlap
        cards, views = ours.choose(games), games.views()
        rows = np.flatnonzero(views.on_turn & ~views.passing & ~views.forced)
        met.append((games[rows], rows, cards[rows]))
        games.play(cards)
        play_out(games, theirs)
    ours.end_hands(games, slice(None))
    positions, all_rows, all_cards = zip(*met, strict=True)
    return GameBatch.of(positions), np.concatenate(all_rows), np.concatenate(all_cards)


def _play_other_cards(
    positions: GameBatch, cards: Cards, reference: LoadedAgent
) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """Where the reference prefers another card, and there the seat's points once the reference has played it out."""
    preferred = Seating([reference], np.zeros((len(positions), positions.rules.players), np.int64)).choose(positions)
    branches = positions[other := preferred != cards]
    seats = branches.turn
    branches.play(preferred[other])
    play_out(branches, reference)
    return other, branches.hand_points[np.arange(len(branches)), seats]
