"""Released names that have changed. They still work, and so do the runs that were made with them.

It imports nothing heavy, since `hearts --help` loads it.
"""

import functools
from collections.abc import Mapping
from typing import Any

SETTINGS = {
    "tables": "num_envs",
    "trace_decay": "gae_lambda",
    "clip": "clip_range",
    "entropy": "ent_coef",
    "final_entropy": "final_ent_coef",
    "twin_penalty": "equivalent_card_penalty",
    "optimizer": "optimiser",
}
# What the first release trained with, where today's default differs.
RELEASED_DEFAULTS = {"sample_share": 1.0}


def current_names(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings` with each released name replaced by today's."""
    from hearts_env.errors import HeartsError

    for old, new in SETTINGS.items():
        if old in settings and new in settings:
            raise HeartsError(f"{old} is another name for {new}, so give only one of them.")
    return {SETTINGS.get(name, name): value for name, value in settings.items()}


def as_typed(error: Exception, settings: Mapping[str, Any]) -> Exception:
    """An error about a setting, which also gives the name that the user wrote."""
    for old, new in SETTINGS.items():
        if old in settings and new in str(error):
            return type(error)(str(error).replace(new, f"{new} ({old})", 1))
    return error


class Settings(dict[str, Any]):
    """A config as a dict, which also answers to the released names."""

    def __missing__(self, name: str) -> Any:
        if name not in SETTINGS:
            raise KeyError(name)
        return self[SETTINGS[name]]

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(SETTINGS.get(name, name), default)


def with_released_settings(config: Any) -> Any:
    """Let the Config class take and show its settings under the released names too."""
    initialise, names = config.__init__, set(config.__dataclass_fields__)

    @functools.wraps(initialise)
    def either(self: Any, /, *values: Any, **settings: Any) -> None:
        if names <= settings.keys():  # dataclasses.replace passes every field, so an old name there is the change
            settings = {name: value for name, value in settings.items() if name not in map(SETTINGS.get, settings)}
        current = current_names(settings)
        try:
            initialise(self, *values, **current)
        except ValueError as error:
            raise as_typed(error, settings) from None

    config.__init__ = either
    for old, new in SETTINGS.items():
        setattr(config, old, property(lambda self, new=new: getattr(self, new)))  # type: ignore[misc]
    return config
