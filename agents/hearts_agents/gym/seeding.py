"""Letting Gymnasium's `np_random` govern the deals."""

from typing import Any


def seed_from_np_random(env: Any, dealt_with: object) -> int | None:
    """The seed for a reset; None, which goes on with the deals, if `env.np_random` is still the one `dealt_with`."""
    if env.np_random is dealt_with:
        return None
    # A generator that Gymnasium made has a seed, and `reset` with that seed must repeat this episode.
    return env.np_random_seed if env.np_random_seed >= 0 else int(env.np_random.integers(2**63))
