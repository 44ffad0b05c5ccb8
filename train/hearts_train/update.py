"""One update's place in its run. All chance derives from that, so resuming needs no saved generator."""

import contextlib
import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from hearts_env.seeds import derive_seed, seed_for
from hearts_train.parallel import ranks

WEIGHTS, DEALS, ACTIONS, SHUFFLES, GLOBAL_GENERATORS, TEACHER, EVALUATION = *range(200, 206), 210  # seeds' purposes


@dataclass(frozen=True)
class Update:
    run_seed: int
    number: int = 0  # of the updates before it
    hands: int = 0  # played before it
    spent: float = 0.0  # the share of the budget

    def seed(self, purpose: int) -> np.random.SeedSequence:
        return seed_for(self.run_seed, purpose, self.number, ranks.rank())

    @contextlib.contextmanager
    def seeded(self, device: torch.device) -> Iterator[np.random.Generator]:
        with global_seed(derive_seed(self.seed(GLOBAL_GENERATORS)), device):
            yield np.random.default_rng(derive_seed(self.seed(SHUFFLES)))


@contextlib.contextmanager
def global_seed(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the generators that a plug-in may draw on without holding them, and afterwards give the user's back."""
    numpys, pythons = np.random.get_state(), random.getstate()  # noqa: NPY002
    with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if device.type != "cpu":
            torch.get_device_module(device).manual_seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpys)  # noqa: NPY002
            random.setstate(pythons)
