"""What a run or a result was made with: the package's version and commit, the libraries, and the hardware."""

import contextlib
import copy
import functools
import json
import os
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

_LIBRARIES = ("gymnasium", "numba", "numpy", "pettingzoo", "scipy", "torch")


def provenance() -> dict[str, Any]:
    return copy.deepcopy(_gathered())


@functools.cache
def _gathered() -> dict[str, Any]:
    return {
        "version": _version("hearts-env"),
        "commit": _commit(),
        "libraries": {"python": platform.python_version()} | {name: _version(name) for name in _LIBRARIES},
        "hardware": {"cpu": _processor(), "cores": os.cpu_count(), "system": platform.platform()},
    }


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _commit() -> str | None:
    """Of the checkout that is running, with "-dirty" if it has changes; or the one that pip installed from."""
    checkout = Path(__file__).parents[2]
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if (checkout / ".git").exists() and (checkout / "hearts_env").is_dir():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True).stdout.strip()
    with contextlib.suppress(metadata.PackageNotFoundError):
        source = json.loads(metadata.distribution("hearts-env").read_text("direct_url.json") or "{}")
        return source.get("vcs_info", {}).get("commit_id")
    return None


def _processor() -> str:
    with contextlib.suppress(OSError):
        if model := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.processor() or platform.machine()
