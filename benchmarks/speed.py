"""Our speed beside the peers', in one run. Use an idle machine, and install the `bench` extra.

The two sides of each ratio take turns, and the median of the rounds is reported.
"""

import random
import statistics
import subprocess
import sys
import time

import click
import pyspiel
from open_spiel.python.observation import make_observation
from pettingzoo.classic.tictactoe import tictactoe
from shimmy import OpenSpielCompatibilityV0

import hearts_env
from hearts_train.bench import Figure, Workload, aec_steps, batch_steps, bot_hands, own_figures, rate

FIRST_STEP = "import hearts_env; e = hearts_env.env(); e.reset(); e.step(e.last()[0]['action_mask'].argmax())"


def openspiel_steps() -> Workload:
    """Stepped from Python with an observation each step. The deal is timed but not counted, as ours is."""
    game, rng = pyspiel.load_game("hearts"), random.Random(0)
    observation = make_observation(game, pyspiel.IIGObservationType(perfect_recall=True))

    def hand() -> int:
        state, steps = game.new_initial_state(), 0
        while not state.is_terminal():
            player = state.current_player()
            if player >= 0:
                observation.set_from(state, player)
                steps += 1
            legal = state.legal_actions()
            state.apply_action(legal[int(rng.random() * len(legal))])
        return steps

    return hand


def openspiel_hands() -> Workload:
    game, bots = pyspiel.load_game("hearts"), [pyspiel.make_uniform_random_bot(seat, seat) for seat in range(4)]
    return lambda: len([pyspiel.evaluate_bots(game.new_initial_state(), bots, seed) for seed in range(100)])


def seconds_to_run(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


@click.command(help=__doc__)
@click.option("--seconds", default=0.4, help="Per side and round.")
@click.option("--rounds", default=5)
def main(seconds: float, rounds: int) -> None:
    pairs = {
        "BatchEnv int8 / OpenSpiel": (batch_steps("int8"), openspiel_steps()),
        "BatchEnv float32 / OpenSpiel": (batch_steps("float32"), openspiel_steps()),
        "random hands / evaluate_bots": (bot_hands("random"), openspiel_hands()),
        "AEC / tictactoe": (aec_steps(hearts_env.env()), aec_steps(tictactoe.env())),
        "AEC / Shimmy's Hearts": (aec_steps(hearts_env.env()), aec_steps(OpenSpielCompatibilityV0(game_name="hearts"))),
    }
    for dtype in ("int8", "float32"):
        pairs[f"{dtype}: 10,240 / 1,024 games"] = batch_steps(dtype, 10_240), batch_steps(dtype)
        for games in (1024, 10_240, 32_768):
            pairs[f"{dtype}, {games:,} games: 2 threads / 1"] = (
                batch_steps(dtype, games, 2),
                batch_steps(dtype, games),
            )
    for name, sides in pairs.items():
        rates = [[rate(side, seconds) for side in sides] for _ in range(rounds)]
        ours, peers = map(statistics.median, zip(*rates, strict=True))
        click.echo(f"{name:<44}{statistics.median(a / b for a, b in rates):>8.2f}x {ours:>14,.0f}/s {peers:>14,.0f}/s")
    for name, arguments in {
        "hearts --help": ("-m", "hearts_train", "--help"),
        "first AEC step": ("-c", FIRST_STEP),
    }.items():
        click.echo(Figure(name, statistics.median(seconds_to_run(*arguments) for _ in range(rounds)), "s"))
    for figure in own_figures(seconds * rounds):
        click.echo(figure)


if __name__ == "__main__":
    main()
