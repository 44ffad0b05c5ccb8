"""Seeded behaviour, through names that release b7df860 has too. Run as a script, it prints the pins as JSON.

`fixtures/v1/pins.json` is what that release printed. Trained weights depend on the CPU, so they are not stored:
run it with --weights on two versions, and compare.
"""

import functools
import hashlib
import json
import sys
import tempfile
import warnings
from pathlib import Path

import gymnasium
import numpy as np

import hearts_env
from hearts_agents import evaluate, load, play_records

BOTS = ["random", "duck", "heuristic", "expert", "shooter", "expert:noise=0.2", "search:samples=12"]
NETWORKS = ["champion", "champion:temperature=1,blind=true", "champion+search:samples=8"]
SHORT_GAME = "standard:target_score=30"
RUNS = {
    "default": {},
    "penalty, two epochs": {"reward": "penalty", "epochs": 2, "rules": "classic:players=3"},
    "league": {"league_share": 0.4, "league_agents": ["expert:noise=0.2", "random"], "league_snapshots": 2},
    "long run": {"episode": "game", "reward": "win", "rules": SHORT_GAME, "points_weight": 0.5, "duels": 32}
    | {"observation": "clues", "network": "gated", "critic": "foresight", "sample_share": 0.3, "twin_penalty": 4}
    | {"league_share": 0.3, "weight_decay": 0.02},
    "teacher": {"teacher": "champion", "trace_decay": 0.9, "clip": 0.1, "entropy": 0.02, "final_entropy": 0.01},
}


def digest(value):
    return hashlib.sha256(json.dumps(value, default=lambda array: array.tolist()).encode()).hexdigest()[:16]


def cards_of(name, rules):
    agent, played = load(name, seed=1), []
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


def weights_of(changes):
    from hearts_train import Config, train

    config = Config(hands=192, tables=32, minibatches=3, threads=1, eval_opponents=(), milestones=1).updated(changes)
    with tempfile.TemporaryDirectory() as run:
        train(config, run)
        return json.loads(next(Path(run).glob("checkpoints/*/checkpoint.json")).read_text())["sha256"]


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
    "champion": pin(figures_of, "champion", "expert", deals=16),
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
WEIGHTS = {f"weights: {name}": pin(weights_of, changes) for name, changes in RUNS.items()}

if __name__ == "__main__":
    print(json.dumps({name: work() for name, work in (WEIGHTS if "--weights" in sys.argv else PINS).items()}, indent=1))
