"""The decorator for every kernel, with an on-disk cache that cannot go stale."""

import contextlib
import functools
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import platformdirs
from numba.core import caching, event
from numba.core.types.misc import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])

_PROJECT_IMPORT = re.compile(rb"^from (hearts_[\w.]+) import ", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile `function` on first use. Kernels release the GIL and cannot allocate: callers pass buffers in."""
    return _compile(function, inline=False)


def inlined(function: Function) -> Function:
    """A kernel on a hot path, always inlined into the kernels that call it."""
    return _compile(function, inline=True)


def vectorised(function: Function) -> Function:
    """A kernel over floats, whose sums may be reordered to use vector instructions. The order is still a fixed one."""
    return _compile(function, inline=False, fastmath={"reassoc", "contract", "nsz"})


def _compile(function: Function, inline: bool, **options: Any) -> Function:
    # Without reference counts (_nrt), taking a row of an array is free instead of two atomic operations.
    compiled = numba.njit(
        nogil=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True, forceinline=inline, **options
    )(function)
    if not numba.config.DISABLE_JIT:
        _ignore_literals(compiled)
        if folder := _cache_folder(function.__module__):
            _cache_in(folder, compiled)
    return cast(Function, compiled)


def _ignore_literals(compiled: Any) -> None:
    """Numba would compile a callee again for each constant passed to it, which LLVM's inlining makes pointless."""
    template_for = compiled.get_call_template
    compiled.get_call_template = lambda arguments, named: template_for(tuple(map(unliteral, arguments)), named)


class _Locator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Numba's own adds a folder with a name of 50 characters, and Windows stops at 260 in all."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return ""

    def get_source_stamp(self) -> int:
        """The folder's name already says which source this is.

        On a new stamp, as on a new version, Numba starts its index again and reuses the names of the code files.
        It writes the index first, so a full disk or a kill would leave it pointing at the old code for good.
        """
        return 0


def _cache_in(folder: Path, compiled: Any) -> None:
    config = numba.config  # Numba's documented settings, changed only while it reads them for our kernel
    users = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = str(folder), f"{__name__}.{_Locator.__name__}"
    try:
        compiled.enable_caching()
    except RuntimeError:  # the folder cannot be made, or the function has no file
        return
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = users
    save = compiled._cache.save_overload

    def save_safely(*overload: Any) -> None:
        """Two processes saving at once can pair one's index with the other's code. A full disk only costs the cache."""
        import filelock

        with contextlib.suppress(OSError), filelock.FileLock(folder / ".lock", timeout=10):
            save(*overload)

    compiled._cache.save_overload = save_safely


@functools.cache
def _source(module: str) -> bytes:
    return Path(str(sys.modules[module].__file__)).read_bytes()


def _fingerprint(module: str) -> str:
    """A hash of `module` and all it imports from this project, and of the compiler.

    Numba only watches a kernel's own file, so it would miss a change to a callee or a constant in another.
    """
    found, pending = {module}, [module]
    while pending:
        imported = {name.decode() for name in _PROJECT_IMPORT.findall(_source(pending.pop()))}
        new = (imported & sys.modules.keys()) - found
        found |= new
        pending += new
    compiler = f"{module} {numba.__version__} {llvmlite.__version__} {numba.config.BOUNDSCHECK}".encode()
    return hashlib.sha256(compiler + b"".join(_source(name) for name in sorted(found))).hexdigest()[:16]


@functools.cache
def _cache_root() -> Path | None:
    """The first writable folder of those that belong to this user or install; None compiles in each process."""
    candidates = [os.environ.get("NUMBA_CACHE_DIR"), str(Path(__file__).with_name("__pycache__"))]
    try:
        candidates.append(platformdirs.user_cache_dir("hearts-env"))
    except (KeyError, OSError, RuntimeError):  # no home folder
        candidates.append(None)
    for candidate in candidates:
        if not candidate or candidate.startswith("~"):
            continue
        try:
            root = Path(candidate, "kernels")
            root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root).close()
        except OSError:
            continue
        return root
    return None


@functools.cache
def _cache_folder(module: str) -> Path | None:
    root = _cache_root()
    return None if root is None else root / _fingerprint(module)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the first wait, once per process."""

    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("hearts_"):
            self.said = True
            kept = "later runs reuse them" if _cache_root() else "set NUMBA_CACHE_DIR to a writable folder to keep them"
            print(f"hearts-env: compiling kernels ({kept})...", file=sys.stderr, flush=True)

    def on_end(self, compilation: Any) -> None:
        """Nothing to add: the program simply goes on."""


event.register("numba:compile", _CompileNotice())
