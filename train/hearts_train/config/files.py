"""Settings in TOML files, and the migration from format version 1."""

import contextlib
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from hearts_agents.literals import restored, storable
from hearts_agents.neural.checkpoint import Checkpoint
from hearts_env.errors import HeartsError, brief
from hearts_env.files import read_text
from hearts_env.rules import Rules

VERSION = 2
STAGES = "stages"  # the section that makes a config a recipe
MAX_CONFIG_LENGTH = 1 << 20
_MAX_KEY_PARTS = 32  # tomllib takes quadratic time over a dotted key
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){%d}""" % _MAX_KEY_PARTS)  # noqa: UP031
_RENAMED_IN_VERSION_2 = {
    "tables": "num_envs",
    "trace_decay": "gae_lambda",
    "clip": "clip_range",
    "entropy": "ent_coef",
    "final_entropy": "final_ent_coef",
    "twin_penalty": "equivalent_card_penalty",
    "optimizer": "optimiser",
}
# What a run of version 1 trained with, if it is too old to list the setting.
UNLISTED_IN_VERSION_1 = {"sample_share": 1.0, "algorithm": "ppo"}


@contextlib.contextmanager
def naming(source: object) -> Iterator[None]:
    try:
        yield
    except HeartsError as error:
        raise HeartsError(f"{source}: {error}") from None


def read_settings(path: Path) -> tuple[dict[str, Any], int]:
    """The settings under today's names, and the file's format version. A file that states none has version 1."""
    text = read_text(path, MAX_CONFIG_LENGTH)
    try:
        if _LONG_KEY.search(text):
            raise ValueError(f"a dotted key has more than the limit of {_MAX_KEY_PARTS} parts")
        settings = restored(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise HeartsError(f"{path} is not valid TOML: {error}.") from None
    with naming(path):
        if (version := settings.pop("format_version", 1)) not in (1, VERSION):
            raise HeartsError(f"its format version is {brief(version)}, not 1 or {VERSION}. Upgrade hearts-env.")
        return _renamed(settings) if version == 1 else settings, version


def settings_in(checkpoint: Checkpoint) -> dict[str, Any]:
    """The settings that a checkpoint was trained with."""
    stored = checkpoint.training.get("config")
    return _renamed(restored(stored)) if isinstance(stored, dict) else {}


def _renamed(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    for old, new in _RENAMED_IN_VERSION_2.items():
        if old in settings and new in settings:
            raise HeartsError(f"{old} is an earlier name for {new}, so give only {new}.")
    if isinstance(stages := settings.get(STAGES), dict):
        settings = settings | {STAGES: {name: _renamed(stage) for name, stage in stages.items()}}
    return {_RENAMED_IN_VERSION_2.get(key, key): value for key, value in settings.items()}


def plain_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value.to_dict() if isinstance(value, Rules) else list(value) if isinstance(value, tuple) else value
        for key, value in settings.items()
        if value is not None
    }


def as_toml(settings: Mapping[str, Any]) -> str:
    return tomli_w.dumps({"format_version": VERSION, **storable(settings)})
