"""The JAX env's speed beside pgx's sparrow_mahjong and BatchEnv, in one run. It needs the `jax` extra.

Every side plays random legal cards, writes an observation at each step, and deals again when an episode ends.
The sides take turns, and the median of the rounds is reported.
"""

import statistics
from typing import Any

import click
import jax
import jax.numpy as jnp
import pgx
from pgx.experimental import act_randomly, auto_reset

from hearts_env.jax import Hearts
from hearts_train.bench import GAMES, Figure, Workload, batch_steps, rate

STEPS = 64  # in one call


def random_actions(key: jax.Array, mask: jax.Array) -> jax.Array:
    """One draw a game, as in BatchEnv. pgx's act_randomly draws for each action, and costs more than a step."""
    legal_up_to = mask.astype(jnp.float32) @ jnp.tri(mask.shape[1]).T
    return (legal_up_to <= jax.random.uniform(key, (len(mask), 1)) * legal_up_to[:, -1:]).sum(1)


def pgx_steps(env: Any, games: int, choose: Any = random_actions) -> Workload:
    """pgx's usual loop. The observation is part of the scan's carry and is read, so it cannot be optimised away."""
    step = jax.vmap(auto_reset(env.step, env.init))

    def move(state: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        keys = jax.random.split(key, games + 1)
        seen = state.observation[jax.random.randint(key, (), 0, games)]
        return step(state, choose(keys[0], state.legal_action_mask), keys[1:]), seen

    def play(state: Any, key: jax.Array) -> tuple[Any, jax.Array, jax.Array]:
        keys = jax.random.split(key, STEPS + 1)
        state, seen = jax.lax.scan(move, state, keys[1:])
        return state, keys[0], jnp.sum(seen)

    key, compiled = jax.random.key(0), jax.jit(play)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, games))

    def work() -> int:
        nonlocal state, key
        state, key, _ = jax.block_until_ready(compiled(state, key))
        return STEPS * games

    return work


@click.command(help=__doc__)
@click.option("--games", default=GAMES, type=click.IntRange(1), show_default=True)
@click.option("--seconds", default=1.0, show_default=True, help="Per side and round.")
@click.option("--rounds", default=5, type=click.IntRange(1), show_default=True)
def main(games: int, seconds: float, rounds: int) -> None:
    sides = {
        "Hearts": pgx_steps(Hearts(), games),
        "Hearts, whole games": pgx_steps(Hearts(episode="game"), games),
        "Hearts, with act_randomly": pgx_steps(Hearts(), games, act_randomly),
        "sparrow_mahjong": pgx_steps(pgx.make("sparrow_mahjong"), games),
        "BatchEnv, float32": batch_steps("float32", games),
    }
    rates = [{name: rate(work, seconds) for name, work in sides.items()} for _ in range(rounds)]
    click.echo(f"{games:,} games at once, with JAX on {jax.devices()[0].device_kind}")
    for name in sides:
        click.echo(Figure(name, statistics.median(row[name] for row in rates), "steps/s"))
    for peer in ("sparrow_mahjong", "BatchEnv, float32"):
        click.echo(Figure(f"Hearts / {peer}", statistics.median(row["Hearts"] / row[peer] for row in rates), "times"))


if __name__ == "__main__":
    main()
