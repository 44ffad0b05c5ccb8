"""Seeds, and the random streams that they give to kernels."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hearts_env.errors import whole_number

Seed: TypeAlias = int | np.random.SeedSequence | None  # None draws from the operating system
# A stream is one int64 in an array, so it is copied and pickled with what it belongs to.
Streams = NDArray[np.int64]


def seed_for(seed: Seed, *purpose: int) -> np.random.SeedSequence:
    """Each `purpose` gives a seed that is independent of the others."""
    if isinstance(seed, np.random.SeedSequence):
        return np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, *purpose)) if purpose else seed
    return np.random.SeedSequence(None if seed is None else whole_number("seed", seed, 0), spawn_key=purpose)


def new_streams(seed: Seed, size: int, *purpose: int) -> Streams:
    return seed_for(seed, *purpose).generate_state(size, np.uint64).view(np.int64)


def derive_seed(seed: Seed, *purpose: int) -> int:
    """A 32-bit seed, which any library accepts."""
    return int(new_streams(seed, 1, *purpose)[0]) & 0xFFFFFFFF
