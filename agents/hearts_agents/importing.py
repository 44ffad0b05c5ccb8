"""Finding what a "module:name" stands for, noting its source, and naming it when it fails."""

import ast
import contextlib
import functools
import hashlib
import importlib
import importlib.util
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from hearts_env.errors import HeartsError, brief


class PluginError(HeartsError):
    """A user's observation, reward, network or algorithm failed. The message names it."""


def is_plugin(name: object) -> bool:
    return isinstance(name, str) and ":" in name


def search_current_folder() -> None:
    """It is searched last, as the `hearts` script would not."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def import_named(spec: str) -> Any:
    """The callable that `spec` names."""
    module_name, _, attribute = spec.partition(":")
    if not all(part.isidentifier() for part in [*module_name.split("."), *attribute.split(".")]):
        raise HeartsError(f"Cannot read {brief(spec)}: write it as module:name.")
    search_current_folder()
    if module_name not in sys.modules:
        importlib.invalidate_caches()  # a notebook may have written the file a moment ago
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise HeartsError(f"Cannot import {module_name!r} for {spec!r}: {type(error).__name__}: {error}") from error
    try:
        found = functools.reduce(getattr, attribute.split("."), module)
    except AttributeError:
        if module_name == "__main__":
            raise HeartsError(
                f"{attribute} was defined in the script or notebook that trained with it, and this program lacks it. "
                f"Define it here, or write `from your_module import {attribute}`."
            ) from None
        raise HeartsError(f"The module {module_name!r} has no {attribute!r}, so {spec!r} names nothing.") from None
    if not callable(found):
        raise HeartsError(f"{spec!r} is not a function or a class.")
    return found


def importable_name(plugin: Any) -> str:
    """The "module:name" of a function, class or object that a module holds at its top level."""
    for module in (
        getattr(plugin, "__module__", ""),
        getattr(getattr(plugin, "func", None), "__module__", ""),
        "__main__",
    ):
        for name, value in vars(sys.modules[module]).items() if module in sys.modules else ():
            if value is plugin and not name.startswith("_"):
                return f"{module}:{name}"
    raise HeartsError(
        f"A run must be able to find {brief(plugin)} again, so give it a name at the top level of a module, "
        "or name it as module:name."
    )


@contextlib.contextmanager
def blaming(kind: str, name: str) -> Iterator[None]:
    """Name the plug-in in whatever goes wrong in the block. A built-in name changes nothing."""
    try:
        yield
    except (PluginError, MemoryError):
        raise
    except Exception as error:
        if not is_plugin(name):
            raise
        cause = str(error) if isinstance(error, HeartsError) else f"{type(error).__name__}: {error}"
        raise PluginError(f"The {kind} {name} failed. {cause}") from error


def module_digests(specs: Iterable[str]) -> dict[str, str]:
    """The SHA-256 of each plug-in's module that has a file, and of the user's other modules that those import."""
    pending, digests = [spec.partition(":")[0] for spec in specs if is_plugin(spec)], {}
    for module in pending:
        if module not in digests and (digest := _digest(module)):
            digests[module] = digest
            pending += [name for name in _imported_by(module) if _is_users(name)]
    return digests


def _imported_by(module: str) -> Iterator[str]:
    """Each name that its import statements may load as a module."""
    source = Path(_source_of(module) or "")
    package = module if source.stem == "__init__" else module.rpartition(".")[0]
    with contextlib.suppress(SyntaxError, ValueError, ImportError):  # importing it will say what is wrong
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                parent = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (parent, *(f"{parent}.{alias.name}" for alias in node.names))


def _is_users(module: str) -> bool:
    """Neither ours, nor Python's, nor an installed library's."""
    if module.partition(".")[0] in (*sys.stdlib_module_names, "hearts_env", "hearts_agents", "hearts_train"):
        return False
    return not {"site-packages", "dist-packages"} & set(Path(_source_of(module) or "").parts)


def warn_of_changes(digests: Mapping[str, str], since: object) -> None:
    for module, digest in digests.items():
        if _digest(module) not in (None, digest):
            warnings.warn(f"The module {module!r} has changed since {since} was trained with it.", stacklevel=3)


def _digest(module: str) -> str | None:
    """It imports nothing, so it is safe for a checkpoint that is not trusted."""
    if module == "__main__":  # another program's has nothing to do with it
        return None
    try:
        return hashlib.sha256(Path(_source_of(module) or "").read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    except OSError:
        return None


def _source_of(module: str) -> str | None:
    if loaded := getattr(sys.modules.get(module), "__file__", None):
        return loaded
    folders, source = [*sys.path, str(Path.cwd())], None
    for part in module.split("."):
        if not part.isidentifier() or (found := PathFinder.find_spec(part, folders)) is None:
            return None
        folders, source = list(found.submodule_search_locations or ()), found.origin
    return source
