"""Hearts in pure JAX, as a pgx env. It needs the `jax` extra; docs/jax.md is its manual."""

try:
    import pgx  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("hearts_env.jax needs JAX and pgx. Install the extra: pip install '.[jax]'") from error

from hearts_env.jax.env import Hearts
from hearts_env.jax.loading import from_games
from hearts_env.jax.state import State

__all__ = ["Hearts", "State", "from_games"]
