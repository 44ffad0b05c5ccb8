"""Training for Hearts agents. Names load on first use, so that `hearts --help` does not wait for torch."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hearts_train.algorithm import Algorithm
    from hearts_train.config import Config
    from hearts_train.exploiter import exploit
    from hearts_train.ppo.update import PPO
    from hearts_train.recipe import Recipe
    from hearts_train.rollout import Rollout
    from hearts_train.runs.comparison import compare
    from hearts_train.runs.curves import learning_curves
    from hearts_train.runs.metrics import read_metrics
    from hearts_train.runs.sweeps import sweep
    from hearts_train.staged import train_recipe
    from hearts_train.trainer import train

__all__ = [
    "PPO",
    "Algorithm",
    "Config",
    "Recipe",
    "Rollout",
    "compare",
    "exploit",
    "learning_curves",
    "read_metrics",
    "sweep",
    "train",
    "train_recipe",
]
_MODULES = {
    "PPO": "ppo.update",
    "Algorithm": "algorithm",
    "Config": "config",
    "Rollout": "rollout",
    "exploit": "exploiter",
    "learning_curves": "runs.curves",
    "read_metrics": "runs.metrics",
    "compare": "runs.comparison",
    "sweep": "runs.sweeps",
    "train": "trainer",
    "Recipe": "recipe",
    "train_recipe": "staged",
}

# OpenMP's threads spin while they wait, which starves one another on a busy machine. Torch reads these as it loads.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    os.environ.setdefault("KMP_BLOCKTIME", "0")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
