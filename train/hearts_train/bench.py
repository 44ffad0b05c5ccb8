"""Our own speed on this machine. `benchmarks/speed.py` times the peers beside these same workloads."""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

import hearts_env
from hearts_agents import load, play_out

Workload = Callable[[], int]  # does a little work, and says how many units
GAMES = 1024


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str

    def __str__(self) -> str:
        return f"{self.name:<44}{self.value:>14,.{0 if self.value >= 100 else 2}f} {self.unit}"


def rate(work: Workload, seconds: float) -> float:
    """Units per second, after one call that compiles and warms the caches."""
    work()
    started, done = time.perf_counter(), 0
    while not done or time.perf_counter() - started < seconds:
        done += work()
    return done / (time.perf_counter() - started)


def batch_steps(dtype: str, games: int = GAMES, threads: int = 1) -> Workload:
    batch = hearts_env.BatchEnv(games, seed=0, dtype=dtype, threads=threads)
    batch.reset()
    return lambda: sum(len(batch.step(batch.sample_actions()).done) for _ in range(64))


def aec_steps(env: Any) -> Workload:
    """PettingZoo's usual loop over one episode; the steps of finished agents are not counted."""
    rng = random.Random(0)
    env.reset(seed=0)

    def episode() -> int:
        env.reset()
        steps = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, info = env.last()
            if terminated or truncated:
                env.step(None)
                continue
            legal = (observation if isinstance(observation, dict) else info)["action_mask"].nonzero()[0]
            env.step(legal.item(int(rng.random() * len(legal))))
            steps += 1
        return steps

    return episode


def bot_hands(name: str) -> Workload:
    games, agent = hearts_env.GameBatch(GAMES, seed=0, cycle_position=np.arange(GAMES)), load(name, 0)

    def play() -> int:
        games.restart(episode="hand")
        play_out(games, agent)
        return GAMES

    return play


def learner_steps() -> Workload:
    env: Any = gymnasium.make_vec("Hearts-v0", GAMES, opponents="heuristic")
    masks = env.reset(seed=0)[1]["action_mask"]

    def play() -> int:
        nonlocal masks
        for _ in range(16):
            masks = env.step(masks.argmax(1))[4]["action_mask"]
        return 16 * GAMES

    return play


def single_moves(name: str) -> Workload:
    """One `act` call at a time, on the real choices of a hand that the expert plays."""
    agent, expert, game, views = load(name, 0), load("expert"), hearts_env.Game(seed=0), []
    while not game.hand_over:
        views += [game.view()] * (len(game.legal) > 1)
        game.play(expert.act(game.view()))
    return lambda: len([agent.act(view) for view in views])


def training_rate(seconds: float) -> float:
    """Decisions a second."""
    from hearts_train import Config, read_metrics, train

    with tempfile.TemporaryDirectory() as run:
        train(Config(minutes=max(seconds / 60, 1e-3), threads=1, eval_opponents=(), milestones=1), run)
        last = read_metrics(run)[-1]
    return last["decisions"] / last["seconds"]


def own_figures(seconds: float) -> Iterator[Figure]:
    """All on one core."""
    for dtype in ("int8", "float32"):
        yield Figure(f"BatchEnv({GAMES}), {dtype}", rate(batch_steps(dtype), seconds), "steps/s")
    yield Figure("AEC loop", rate(aec_steps(hearts_env.env()), seconds), "steps/s")
    yield Figure(f"vector env({GAMES}) against heuristic", rate(learner_steps(), seconds), "learner steps/s")
    yield Figure("random hands", rate(bot_hands("random"), seconds), "hands/s")
    yield Figure("expert in all seats", rate(bot_hands("expert"), seconds), "hands/s")
    for name in ("search", "champion"):
        yield Figure(f"{name}, one move at a time", 1000 / rate(single_moves(name), seconds), "ms/move")
    yield Figure("training, default config", training_rate(seconds), "decisions/s")
