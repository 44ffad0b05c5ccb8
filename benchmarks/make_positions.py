"""Make the positions that `hearts rate` asks about. docs/rating.md has the method and the file's format.

    python benchmarks/make_positions.py WORK_FOLDER OUT_FOLDER

Finished play-outs are kept in WORK_FOLDER, so the same command goes on after an interruption.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

import hearts_agents
from hearts_agents.measures.position_sets import draw_by_size
from hearts_env import GameBatch

JUDGE = "champion-v3"  # holds the other three seats, and plays everything out
STYLES = (JUDGE, "champion-v2:temperature=1", "expert-v1", "shooter", "heuristic", "duck", "random")
DIRECTIONS = ("left", "right", "across", "hold")
SEED = 7_220_001
PILOT, PILOT_SAMPLES = "expert-v1", 64  # quick, and only says where much is at stake
LEAST_STAKE = 0.3  # times the mean, so that no weight is huge where the pilot saw nothing at stake
PASS_DISCOUNT = 0.5  # a pass takes five times as long to value as a play
CHUNK, MOVES = 250, 64
Array = NDArray[Any]


@dataclass(frozen=True)
class Part:
    name: str
    stream: int
    hands: int  # each gives one candidate
    positions: int
    rounds: int
    samples: int  # deals of the unseen cards in each round


PARTS = (Part("test", 0, 10_500, 2000, 3, 128), Part("train", 1, 7000, 2000, 1, 64))


def candidates(part: Part) -> tuple[GameBatch, dict[str, Array]]:
    """One real choice from each hand, drawn evenly. Its weight is the number of real choices in that hand."""
    rng, hands = np.random.default_rng([SEED, part.stream]), np.arange(part.hands)
    games = GameBatch(part.hands, "standard", SEED + part.stream, cycle_position=hands)
    holders, directions = games.hands.argmax(1), (games.pass_direction[:, None] == DIRECTIONS).argmax(1)
    styles, seats = hands % len(STYLES), np.full((part.hands, 4), len(STYLES))
    seats[hands, rng.integers(4, size=part.hands)] = styles
    kept, moves = games.clone(), np.full((part.hands, MOVES), -1, np.int8)
    made, kept_at, choices = np.zeros((3, part.hands), np.int64)

    def watch(agent: int, rows: Array, cards: Array) -> None:
        if agent < len(STYLES):
            real = rows[~games[rows].views().trivial]
            choices[real] += 1
            if len(chosen := real[rng.random(len(real)) * choices[real] < 1]):  # reservoir sampling
                kept[chosen], kept_at[chosen] = games[chosen], made[chosen]
        moves[rows, made[rows]] = cards
        made[rows] += 1

    hearts_agents.play_out(games, hearts_agents.Seating([*STYLES, JUDGE], seats, seed=SEED), on_play=watch)
    moves[np.arange(MOVES) >= kept_at[:, None]] = -1
    small = {"holders": holders, "pass_direction": directions, "moves": moves, "style": styles}
    return kept, {name: array.astype(np.int8) for name, array in small.items()} | {"weights": choices}


def card_values(game: GameBatch, judge: Any, adviser: Any, samples: int, seed: int) -> Array:
    """[52] for a batch of one game. A card to pass is worth the pass that the judge completes from it."""
    view, values = game.views()[0], np.full(52, np.nan)
    advice = hearts_agents.advise(view, adviser, samples, seed)
    if not view.passing:
        values[[option.card for option in advice]] = [option.value for option in advice]
        return values
    completed = game[np.zeros(len(view.legal), np.int64)]
    completed.play(np.array(view.legal))
    for _ in range(2 - len(view.passed)):
        completed.play(judge.act_batch(completed.views()))
    by_pass = {frozenset((*option.cards, *view.passed)): option.value for option in advice.options}
    values[list(view.legal)] = [by_pass[frozenset(np.flatnonzero(cards))] for cards in completed.passed[:, view.seat]]
    return values


def valued(games: GameBatch, name: str, samples: int, seed: int, folder: Path) -> Array:
    """[games, 52], kept in `folder` chunk by chunk."""
    judge, chunks = hearts_agents.load(name), []
    # A search advises as its network does, and keeps what it has worked out about passes from one call to the next.
    adviser = hearts_agents.load(f"{name}+search:precision=float32") if name == JUDGE else judge
    folder.mkdir(parents=True, exist_ok=True)
    for start in range(0, len(games), CHUNK):
        if not (file := folder / f"{start}.npy").exists():
            rows = range(start, min(start + CHUNK, len(games)))
            values = [card_values(games[[row]], judge, adviser, samples, seed + row) for row in rows]
            np.save(folder / "partial.npy", values)
            (folder / "partial.npy").replace(file)
            print(f"{folder.name}: {rows.stop:,} of {len(games):,}", flush=True)
        chunks.append(np.load(file))
    return np.concatenate(chunks)


def costs_of(values: Array) -> Array:
    return np.nanmax(values, 1, keepdims=True) - values


def stakes(games: GameBatch, values: Array) -> Array:
    """The root mean square of what the styles' cards cost, with each style scaled to the same mean."""
    views, costs = games.views(), costs_of(values)
    paid = np.array([costs[range(len(games)), hearts_agents.load(name, SEED).act_batch(views)] for name in STYLES])
    spread = np.sqrt(((paid / paid.mean(1, keepdims=True)) ** 2).mean(0))
    return spread + LEAST_STAKE * spread.mean()


def report_noise(games: GameBatch, rounds: Array, weights: Array) -> None:
    """The best of noisy values is lucky. Choosing a card by some rounds and valuing it by another shows how lucky."""
    rows, own = range(len(games)), hearts_agents.load(JUDGE).act_batch(games.views())
    gains = [held[rows, np.nanargmax(rounds.sum(0) - held, 1)] - held[rows, own] for held in rounds]
    loss = (weights * costs_of(rounds.mean(0))[rows, own]).mean()
    print(f"{JUDGE} loses {loss:.2f} points a hand; {(weights * gains).mean():.2f} of that holds in fresh play-outs")


def make(part: Part, work: Path, out: Path) -> None:
    games, arrays = candidates(part)
    seed = SEED + 10_000_000 * part.stream
    pilot = valued(games, PILOT, PILOT_SAMPLES, seed, work / f"{part.name}-pilot")
    rng, worth = np.random.default_rng(seed), stakes(games, pilot) * np.where(games.passing, PASS_DISCOUNT, 1)
    order = rng.permutation(part.hands)
    drawn, chances = draw_by_size((arrays["weights"] * worth)[order], part.positions, rng.random())
    shuffled = rng.permutation(part.positions)
    rows, chances = order[drawn][shuffled], chances[shuffled]
    # The pilot chose the positions, so its luck must stay out of their values.
    rounds = [
        valued(games[rows], JUDGE, part.samples, seed + 100_000 * number, work / f"{part.name}-{number}")
        for number in range(1, part.rounds + 1)
    ]
    arrays = {name: array[rows] for name, array in arrays.items()}
    arrays["weights"] = (arrays["weights"] / chances * part.positions / part.hands).astype(np.float32)
    arrays["values"] = (values := np.mean(rounds, 0)).astype(np.float16)
    # For drawing fewer positions. The second term is for agents that err where none of the styles does.
    by_styles, any_card = stakes(games[rows], values), np.sqrt(np.nanmean(costs_of(values) ** 2, 1))
    arrays["stakes"] = arrays["weights"] * (by_styles / by_styles.mean() + any_card / any_card.mean())
    if part.rounds > 1:
        report_noise(games[rows], np.array(rounds), arrays["weights"])
    about = {"format": "hearts-positions", "version": 1, "labels": "model-labelled", "judge": JUDGE}
    about |= {"samples": part.samples * part.rounds, "styles": STYLES, "pass_directions": DIRECTIONS}
    save_file(arrays, out / f"{part.name}.safetensors", {"about": json.dumps(about)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for part in PARTS:
        make(part, arguments.work, arguments.out)
