"""Released names that have moved. They still import, and nothing in this project uses them.

`hearts_agents` and `hearts_train` each list theirs in an `aliases` module too, and use the mechanism here.
"""

import importlib
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each released module, and where its contents are now. Some still exist, and have only lost a few names.
MOVED = {
    "aec": ["envs.aec"],
    "batch": ["envs.batch"],
    "parallel": ["envs.parallel"],
    "rewards": ["envs.rewards"],
    "umpire": ["envs.illegal_moves"],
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
    """Answers imports of a package's released modules, once no file of that name has been found."""

    def __init__(self, package: str, moved: Mapping[str, Sequence[str]], renamed: Mapping[str, str]) -> None:
        def full(name: str) -> str:
            return name if name.startswith("hearts_") else f"{package}.{name}"

        self._homes = {full(old): list(map(full, homes)) for old, homes in moved.items()}
        self._renamed = renamed

    def install(self) -> None:
        sys.meta_path.append(self)
        for name in self._homes.keys() & sys.modules.keys():
            self.exec_module(sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in self._homes else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """The usual empty module will do."""

    def exec_module(self, module: ModuleType) -> None:
        names = vars(module)
        for home in map(importlib.import_module, self._homes[module.__name__]):
            names.setdefault("__file__", home.__file__)  # the kernel cache reads it
            names |= {name: value for name, value in vars(home).items() if name[:2] != "__" and name not in names}
        names |= {old: names[new] for old, new in self._renamed.items() if new in names and old not in names}


def install() -> None:
    from hearts_env.game import Game

    MovedModules("hearts_env", MOVED, RENAMED).install()
    Game.table = property(lambda game: game._state)  # type: ignore[attr-defined]
    Game.from_table = Game._around  # type: ignore[attr-defined]
