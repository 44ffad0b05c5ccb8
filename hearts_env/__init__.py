"""The card game Hearts as a reinforcement-learning environment.

Names and modules load on first use, so that `hearts_env.jax` needs no Numba, and nothing else needs JAX.
"""

import importlib
import pkgutil
from typing import Any

import lazy_loader
import pettingzoo

_ALIASES = {"raw_env": "HeartsEnv", "parallel_env": "ParallelHeartsEnv"}
_MODULES = {module.name for module in pkgutil.iter_modules(__path__)}
_load, _, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted({*_names, *_ALIASES} - {*_MODULES, *_ALIASES.values()})


def __getattr__(name: str) -> Any:
    found = importlib.import_module(f"{__name__}.{name}") if name in _MODULES else _load(_ALIASES.get(name, name))
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if hasattr(pettingzoo, "register"):  # older releases have no registry
    pettingzoo.register("aec", "hearts_env/hearts-v0", entry_point="hearts_env:env")
    pettingzoo.register("parallel", "hearts_env/hearts-v0", entry_point="hearts_env:parallel_env")
