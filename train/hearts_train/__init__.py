"""Training for Hearts agents. Names load on first use, so that `hearts --help` does not wait for torch."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hearts_train.config import Config
    from hearts_train.curves import learning_curves
    from hearts_train.exploiter import exploit
    from hearts_train.run_folder import read_metrics
    from hearts_train.trainer import train

__all__ = ["Config", "exploit", "learning_curves", "read_metrics", "train"]
_MODULES = {
    "Config": "config",
    "exploit": "exploiter",
    "learning_curves": "curves",
    "read_metrics": "run_folder",
    "train": "trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
