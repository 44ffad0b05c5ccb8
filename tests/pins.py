"""Seeded behaviour, through names that release b7df860 has too. Run as a script, it prints the pins as JSON.

`fixtures/v1/pins.json` is what that release printed.
"""

import functools
import hashlib
import json
import warnings

import gymnasium
import numpy as np

import hearts_env
from hearts_agents import evaluate, load, play_records

BOTS = ["random", "duck", "heuristic", "expert", "shooter", "expert:noise=0.2", "search:samples=12"]
# Reduced precision depends on the processor, and came after the release.
EXACT = ",precision=float32" * hasattr(hearts_env, "GameBatch")
# The pins of `champion` are those of the network that had that name in the release.
VERSION = "-v1" * hasattr(hearts_env, "GameBatch")
NETWORKS = ["champion", "champion:temperature=1,blind=true", "champion+search:samples=8"]
SHORT_GAME = "standard:target_score=30"


def digest(value):
    return hashlib.sha256(json.dumps(value, default=lambda array: array.tolist()).encode()).hexdigest()[:16]


def cards_of(name, rules):
    agent, played = load(name.replace("champion", "champion" + VERSION) + EXACT * ("+search" in name), seed=1), []
    for seed, direction in enumerate(["left", "hold", "right"]):
        game = hearts_env.Game(rules, seed, pass_direction=direction)
        if seed == 2:
            game = hearts_env.Game(rules, seed, scores=[88, 60, 95, 70, 20][: game.rules.players])
        while not game.hand_over:
            played.append(agent.act(game.view()))
            game.play(played[-1])
    return digest(played)


def figures_of(agent, opponent, **options):
    (result,) = evaluate(agent, opponent, seed=5, workers=1, **options).results
    figures = [result.points, *result.margin_ci, *result.behaviour.values()]
    figures += [split.margin for split in result.by_pass_direction.values()]
    return np.round(figures + ([result.games.win_rate, result.games.mean_rank] if result.games else []), 8).tolist()


def records_of(episode):
    records = play_records(["random", "expert", "random", "duck"], 5, episode, SHORT_GAME, seed=2)
    return digest([hand.moves for record in records for hand in record.hands])


def vector_steps(**options):
    env = gymnasium.make_vec("Hearts-v0", 7, opponents=["random", "expert:noise=0.1"], rules=SHORT_GAME, **options)
    seen, info = [], env.reset(seed=3)[1]
    for step in range(120):
        cheat = (np.arange(7) == step % 31)[:, None]
        with warnings.catch_warnings(action="ignore"):
            observation, *outcome, info = env.step(((info["action_mask"] == 1) ^ cheat).argmax(1))
        seen.append(
            [observation, outcome, info["scores"], info["hand_points"], info.get("final_info", {}).get("scores")]
        )
    return digest(seen)


def batch_steps(**options):
    batch = hearts_env.BatchEnv(3, SHORT_GAME, seed=4, dtype="int8", **options)
    return digest([batch.reset(), *(batch.step(batch.sample_actions()) for _ in range(140))])


pin = functools.partial
PINS = {f"cards of {name}": pin(cards_of, name, "standard") for name in BOTS + NETWORKS}
PINS |= {
    f"cards of {name} under {rules}": pin(cards_of, name, rules)
    for name in BOTS
    for rules in ("classic:players=3", "strict:players=5")
}
PINS |= {
    "2v2": pin(figures_of, "expert:noise=0.1", "random", deals=80),
    "all lineups": pin(figures_of, "heuristic", "shooter", deals=20, lineup="all", rules="classic:players=5"),
    "games": pin(figures_of, "expert", "duck:noise=0.3", deals=14, episode="game", lineup="1v3", rules=SHORT_GAME),
    "search": pin(figures_of, "search:samples=8", "expert", deals=3),
    "champion": pin(figures_of, "champion" + VERSION, "expert", deals=16),
    "records of hands": pin(records_of, "hand"),
    "records of games": pin(records_of, "game"),
    "vector env": pin(vector_steps, reward="relative"),
    "vector env, games": pin(vector_steps, episode="game", reward="trick", autoreset_mode="next_step"),
    "vector env, wins": pin(vector_steps, episode="game", reward="win", observation="history"),
    "vector env, own reward": pin(
        vector_steps, episode="game", reward=lambda points, scores, done: done * scores - points
    ),
    "BatchEnv": pin(batch_steps, reward="trick", observation="clues"),
    "BatchEnv, games": pin(batch_steps, episode="game", reward="win"),
}

if __name__ == "__main__":
    print(json.dumps({name: work() for name, work in PINS.items()}, indent=1))
