"""The work that `release.py` times. This file runs on today's code and on the first release's, so it knows both.

It reads lines of "seconds name", and answers each with a rate.
"""

import functools
import itertools
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch

import hearts_agents
import hearts_env
from hearts_train import bench
from hearts_train.bench import TABLES, Workload

RELEASED = not hasattr(hearts_env, "GameBatch")
SAMPLES = 200
FIRST_STEP = "import hearts_env; e = hearts_env.env(); e.reset(); e.step(e.last()[0]['action_mask'].argmax())"
FIRST_MOVE = "import hearts_agents, hearts_env; hearts_agents.load('champion').act(hearts_env.Game(seed=0).view())"


def choices(first_play: int = 0) -> list[hearts_env.SeatView]:
    """The positions with a choice in a hand that the expert plays."""
    expert, game, views = hearts_agents.load("expert"), hearts_env.Game(seed=0), []
    while not game.hand_over:
        views += [game.view()] * (len(game.legal) > 1 and len(game.view().plays) >= first_play)
        game.play(expert.act(game.view()))
    return views


def play_outs(try_every_card: Callable[[Any], object], samples: int, first_play: int) -> Workload:
    views = choices(first_play)
    return lambda: sum(samples * len(view.legal) for view in views if try_every_card(view) is not None)


def rollout_search() -> Workload:
    """The release's `search`, against the example on public names."""
    if RELEASED:
        return play_outs(hearts_agents.load(f"search:samples={SAMPLES}", 0).expected_points, SAMPLES, 1)
    sys.path.append(str(Path(__file__).parents[1] / "train" / "examples"))
    return play_outs(hearts_agents.load(f"rollout_search:RolloutSearch:samples={SAMPLES}", 0).act, SAMPLES, 1)


def champion_seated() -> Workload:
    """A learner's steps against three champions: in the release's vector env, and today in a user's BatchEnv loop."""
    if RELEASED:
        vector: Any = gymnasium.make_vec("Hearts-v0", TABLES, opponents="champion")
        vector.reset(seed=0)
        return lambda: sum(len(vector.step(vector.action_masks().argmax(1))[1]) for _ in range(16))
    env, champion = hearts_env.BatchEnv(TABLES, seed=0), hearts_agents.load("champion")
    step, own_seat = env.reset(), np.arange(TABLES) // 4 % 4

    def play() -> int:
        nonlocal step
        steps = 0
        for _ in range(64):
            cards, theirs = step.action_mask.argmax(1), step.seat != own_seat
            cards[theirs] = champion.act_batch(env.views()[theirs])
            step, steps = env.step(cards), steps + TABLES - int(theirs.sum())
        return steps

    return play


def champion_batch(precision: str) -> Workload:
    """Decisions with a choice, 1,024 at a time. The release has float32 only."""
    name = "champion" if RELEASED else f"champion:precision={precision}"
    views, agent = list(itertools.islice(itertools.cycle(choices()), TABLES)), hearts_agents.load(name)
    if RELEASED:
        batch = np.array(list(map(sys.modules["hearts_env.view"].table_of, views))), hearts_env.Rules()
        return lambda: len(agent.act_batch(*batch))
    together = hearts_env.ViewBatch.of(views)
    return lambda: len(agent.act_batch(together))


def new_process(*arguments: str) -> Workload:
    return lambda: 1 + subprocess.run([sys.executable, "-P", *arguments], check=True, capture_output=True).returncode


def evaluation() -> Workload:
    return lambda: hearts_agents.evaluate("champion", "expert", deals=252, workers=1).results[0].deals


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "expert in all seats": lambda: bench.bot_hands("expert"),
    "rollout search, per play-out": rollout_search,
    "champion seated in a loop": champion_seated,
    **{
        f"BatchEnv({size}), {dtype}, threads={threads}": functools.partial(bench.batch_steps, dtype, size, threads)
        for dtype in ("int8", "float32")
        for size, threads in ((1024, 1), (10_240, 1), (1024, 2), (10_240, 2), (32_768, 2))
    },
    "random hands": vars(bench)["random_hands"] if RELEASED else lambda: bench.bot_hands("random"),
    "AEC loop": lambda: bench.aec_steps(hearts_env.env()),
    "vector env": bench.learner_steps,
    "one move of search": lambda: bench.single_moves("search"),
    "one move of champion": lambda: bench.single_moves("champion"),
    "champion in a batch, float32": lambda: champion_batch("float32"),
    "champion in a batch, auto": lambda: champion_batch("auto"),
    "champion+search, per play-out": lambda: play_outs(
        hearts_agents.load("champion+search:samples=32", 0).expected_points, 32, 12
    ),
    "evaluation, per deal": evaluation,
    "training, per decision": bench.training_decisions,
    "hearts --help": lambda: new_process("-m", "hearts_train", "--help"),
    "first AEC step": lambda: new_process("-c", FIRST_STEP),
    "first move of champion": lambda: new_process("-c", FIRST_MOVE),
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    made: dict[str, Workload] = {}
    for line in sys.stdin:
        seconds, name = line.strip().split(maxsplit=1)
        made = {name: made.get(name) or WORKLOADS[name]()}
        print(bench.rate(made[name], float(seconds)), flush=True)
