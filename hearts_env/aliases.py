"""Released names that have moved. They still import, and nothing in this project uses them.

`hearts_agents` and `hearts_train` each list theirs in an `aliases` module too, and use the mechanism here.
"""

import functools
import importlib
import itertools
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np

from hearts_env.encoding import Encoding
from hearts_env.engine import fields, scoring
from hearts_env.engine.state import States
from hearts_env.game import Game
from hearts_env.game_batch import GameBatch
from hearts_env.rendering import text
from hearts_env.view import SeatView
from hearts_env.view_batch import Integers

# Each released module, and where its contents are now. Some still exist, and have only lost a few names.
MOVED = {
    "aec": ["envs.aec"],
    "batch": ["envs.batch"],
    "parallel": ["envs.parallel"],
    "rewards": ["envs.rewards"],
    "render": ["rendering.text", "rendering.modes"],
    "picture": ["rendering.picture"],
    "game": ["game_batch", "deals"],
    "view": ["view_state", "deals"],
    "observations": ["encoding"],
    "observations.encoding": ["encoding", "observations.writers"],
    "observations.features": [],
    "engine.table": ["engine.state", "rules"],
    "engine.dealing": [],
    "engine.moves": [],
    "engine.rng": ["seeds"],
}
RENAMED = {
    "Table": "State",
    "Tables": "States",
    "new_table": "new_state",
    "new_tables": "new_states",
    "copy_table": "copy_state",
    "dealt_tables": "dealt_states",
    "first_table": "first_state",
    "table_of": "state_of",
    "table_shapes": "context_shapes",
    "write_table": "write_context",
    "MAX_TABLES": "MAX_GAMES",
    "Payer": "Reward",
}


class MovedModules:
    """An import hook. It gives a released module the names that have left it, and makes one up if its file is gone."""

    def __init__(self, package: str, moved: Mapping[str, Sequence[str]], renamed: Mapping[str, str]) -> None:
        def full(name: str) -> str:
            return name if name.startswith("hearts_") else f"{package}.{name}"

        self._homes = {full(old): list(map(full, homes)) for old, homes in moved.items()}
        self._renamed = renamed

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        for name in self._homes.keys() & sys.modules.keys():
            self._forward(sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._homes:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:  # no file, or only a folder that an old __pycache__ has left
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        spec.loader.create_module = self.create_module  # type: ignore[union-attr, method-assign]
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return self._forward(ModuleType(spec.name))

    def exec_module(self, module: ModuleType) -> None:
        homes = list(map(importlib.import_module, self._homes[module.__name__]))
        module.__file__ = homes[0].__file__  # the kernel cache reads it
        for home in reversed(homes):  # for `import *`
            vars(module).update({name: value for name, value in vars(home).items() if name[0] != "_"})

    def _forward(self, module: ModuleType) -> ModuleType:
        def moved(name: str) -> Any:
            homes = map(importlib.import_module, self._homes[module.__name__])
            for home in itertools.chain([module], homes) if name[:2] != "__" else ():
                if (new := self._renamed.get(name, name)) in vars(home):
                    return vars(home)[new]
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = moved
        return module


def _settle(states: States) -> tuple[Integers, Integers]:
    points = np.empty((len(states), int(fields.players(states[0]))), np.int64)
    scoring.write_hand_points(states, points)
    return points, np.array([scoring.game_status(state) for state in states])


def install() -> None:
    vars(scoring)["settle"] = _settle
    vars(text)["describe_view"] = functools.partial(SeatView.describe, rules=False)
    Game.table = property(lambda game: game._state)  # type: ignore[attr-defined]
    Game.from_table = Game._around  # type: ignore[attr-defined]
    Encoding.of_table = Encoding._of_state  # type: ignore[attr-defined]
    Encoding.of_tables = lambda self, states, seats: self.observe(  # type: ignore[attr-defined]
        GameBatch._around(self.rules, states), seats
    )
    MovedModules("hearts_env", MOVED, RENAMED).install()
