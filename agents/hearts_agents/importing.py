"""Finding a user's "module:name"."""

import functools
import importlib
import sys
from pathlib import Path
from typing import Any

from hearts_env.errors import HeartsError, brief


def import_named(spec: str) -> Any:
    """The callable that `spec` names. The current folder is searched last, as the `hearts` script would not."""
    module_name, _, attribute = spec.partition(":")
    if not all(part.isidentifier() for part in [*module_name.split("."), *attribute.split(".")]):
        raise HeartsError(f"Cannot read {brief(spec)}: write it as module:name.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise HeartsError(f"Cannot import {module_name!r} for {spec!r}: {type(error).__name__}: {error}") from error
    try:
        found = functools.reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise HeartsError(f"The module {module_name!r} has no {attribute!r}.") from None
    if not callable(found):
        raise HeartsError(f"{spec!r} is not a function or a class.")
    return found
