"""Commands for the user to type next, spelt so that they work in this shell and on this machine."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path


def _script(name: str, module: str) -> list[str]:
    own = shutil.which(name, path=Path(sys.executable).parent)
    if own and (on_path := shutil.which(name)) and Path(own).samefile(on_path):
        return [name]
    return [own] if own else [sys.executable, "-m", module]


def command_line(*arguments: object) -> str:
    """`hearts` with `arguments`, under `torchrun` if this process is."""
    words, place = _script("hearts", "hearts_train"), os.environ
    if int(place.get("WORLD_SIZE", "1")) > 1 and "RANK" in place:
        words = [*_script("torchrun", "torch.distributed.run"), "--nproc-per-node", place.get("LOCAL_WORLD_SIZE", "1")]
        if (nodes := place.get("GROUP_WORLD_SIZE", "1")) != "1":
            words += ["--nnodes", nodes, "--node-rank", place["GROUP_RANK"]]
        words += ["--master-addr", place["MASTER_ADDR"], "--master-port", place["MASTER_PORT"], "-m", "hearts_train"]
    words += map(str, arguments)
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
