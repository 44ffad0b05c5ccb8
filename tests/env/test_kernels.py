"""The known traps of Numba."""

import os
import random
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import hearts_env
from hearts_env.engine.rng import random_bits
from hearts_env.engine.sets import nth_card, suit_of
from helpers import python

QUEEN_POINTS = """
import hearts_env
from hearts_env.engine.scoring import penalty_points
print(hearts_env.__file__, penalty_points(1 << 49))
"""


@pytest.fixture
def install(tmp_path):
    """A private copy of the package, which a fresh interpreter in that folder imports."""
    shutil.copytree(
        Path(hearts_env.__file__).parent, tmp_path / "hearts_env", ignore=shutil.ignore_patterns("__pycache__")
    )
    return tmp_path


def bare_environment(**more):
    return {key: value for key, value in os.environ.items() if not key.startswith(("NUMBA", "HOME", "XDG"))} | more


def test_random_bits_are_splitmix64_and_never_pass_through_floats():
    stream = np.array([1234567], np.int64)
    drawn = [random_bits(stream, 0) % 2**64 for _ in range(3)]
    state, expected = 1234567, []
    for _ in range(3):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        expected.append(z ^ z >> 31)
    assert drawn == expected


def test_bit_tricks():
    rng = random.Random(0)
    assert [suit_of(card) for card in range(52)] == [card // 13 for card in range(52)]
    for size in list(range(1, 53)) * 5:
        cards = sorted(rng.sample(range(52), size))
        assert [nth_card(sum(1 << card for card in cards), n) for n in range(size)] == cards


@pytest.mark.slow
def test_editing_another_file_never_leaves_a_stale_kernel(install):
    first, second = (python(QUEEN_POINTS, env=bare_environment(), cwd=install) for _ in range(2))
    assert first.stdout.startswith(str(install))
    assert ("compiling" in first.stderr, "compiling" in second.stderr) == (True, False)
    assert second.stdout.endswith(" 13\n")
    cards = install / "hearts_env" / "cards.py"
    cards.write_text(cards.read_text("utf-8").replace("QUEEN_OF_SPADES = 49", "QUEEN_OF_SPADES = 50 "), "utf-8")
    assert python(QUEEN_POINTS, env=bare_environment(), cwd=install).stdout.endswith(" 0\n")


TWO_SIGNATURES = """
import errno, sys
import numba, numpy as np
from numba.core import caching

def no_space(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")

if "upgraded" in sys.argv:
    numba.__version__ += ".1"
if "full" in sys.argv:  # the small index still fits, and the code does not
    caching.IndexDataCacheFile._save_data = no_space
from hearts_env.engine.rng import random_bits
kind = np.int64 if "later" in sys.argv else np.int32
print(random_bits(np.array([7]), kind(0)), [str(signature[1]) for signature in random_bits.signatures])
"""


@pytest.mark.slow
@pytest.mark.parametrize("change", ["upgraded", "reinstalled"])
def test_a_full_disk_never_pairs_a_new_index_with_old_code(install, change):
    def run(*arguments):
        return python(TWO_SIGNATURES, *arguments, env=bare_environment(), cwd=install).stdout

    first = run()
    if change == "reinstalled":
        os.utime(install / "hearts_env" / "engine" / "rng.py", (0, 0))
    assert run(change, "later", "full") == run(change, "later") == first.replace("int32", "int64")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows gives every user a cache folder, whatever HOME says")
@pytest.mark.parametrize("home", [{}, {"HOME": os.devnull}], ids=["no HOME", "unwritable HOME"])
def test_a_read_only_install_works(install, home):
    # Permissions do not stop root, but a file in the way of each cache folder does.
    for folder in [install / "hearts_env", *(path.parent for path in install.glob("hearts_env/*/__init__.py"))]:
        (folder / "__pycache__").touch()
    no_such_user = "import pwd\ndef missing(uid): raise KeyError(uid)\npwd.getpwuid = missing\n"
    done = python(no_such_user + QUEEN_POINTS, env=bare_environment(**home), cwd=install)
    assert done.stdout.endswith(" 13\n")
    assert "set NUMBA_CACHE_DIR" in done.stderr
    assert [path.name for path in install.iterdir()] == ["hearts_env"]


PROCESSES = """
import multiprocessing, sys

def use_torch():
    import torch
    torch.set_num_threads(2)
    (torch.ones(300, 300) @ torch.ones(300, 300)).sum()

def play(_):
    import hearts_env
    env, batch = hearts_env.env(), hearts_env.BatchEnv(64, seed=0, threads=2)
    env.reset(seed=0)
    batch.reset()
    return env.state().tolist(), [batch.step(batch.sample_actions()).rewards.tolist() for _ in range(70)]

if __name__ == "__main__":
    if sys.argv[1] == "before":
        use_torch()
    expected = play(0)
    use_torch()
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.map_async(play, [0]).get(120) == [expected]
    print("alike")
"""


@pytest.mark.slow
@pytest.mark.parametrize("torch_imported", ["before", "after"])
def test_envs_work_under_fork_and_spawn(tmp_path, torch_imported):
    (tmp_path / "script.py").write_text(PROCESSES)
    run = "import runpy; runpy.run_path('script.py', run_name='__main__')"
    assert python(run, torch_imported, cwd=tmp_path).stdout == "alike\n"


@pytest.mark.slow
def test_cache_paths_leave_room_within_windows_260_characters(tmp_path):
    code = "import hearts_env; hearts_env.Game().view()"
    python(code, env=bare_environment(NUMBA_CACHE_DIR=str(tmp_path)))
    folders = {len(str(path.parent.relative_to(tmp_path))) for path in tmp_path.rglob("*.nbc")}
    sources = [
        path
        for folder in ("hearts_env", "agents", "train")
        for path in (Path(__file__).parents[2] / folder).rglob("*.py")
    ]
    kernels = [
        f"{path.stem}.{name}"
        for path in sources
        for name in re.findall(r"@(?:kernel|inlined|vectorised)\ndef (\w+)", path.read_text("utf-8"))
    ]
    # Numba adds a line number, Python's version and a temporary suffix.
    assert max(folders) + max(map(len, kernels)) + len("/-999.py311.99.nbc.tmp.0123456789abcdef") < 110
