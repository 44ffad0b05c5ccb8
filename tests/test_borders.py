"""Whatever comes from a user is checked before it reaches a kernel."""

import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import pytest

import fuzz
from hearts_agents import load
from hearts_env import Game, HeartsError


@pytest.mark.parametrize("name", ["search", "expert", "champion", "random"])
def test_legal_must_be_what_the_rules_give(name):
    game = Game(seed=0, pass_direction="hold")
    waiting, opener = game.view((game.turn + 1) % 4), game.view()
    with pytest.raises(HeartsError, match="another seat's turn"):
        load(name).act(dataclasses.replace(waiting, legal=waiting.hand))
    with pytest.raises(HeartsError, match="the rules allow 2♣, not"):
        load(name).act(dataclasses.replace(opener, legal=opener.hand))


def test_odd_inputs_work_or_are_refused():
    counts = fuzz.fuzz(2000, seed=0)
    assert len(counts) == 2 * len({way for way, _ in counts})  # each way in has met both kinds


@pytest.mark.slow
def test_odd_inputs_never_index_out_of_bounds():
    command = [sys.executable, Path(fuzz.__file__), "--inputs=4000", "--seed=1"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"})
    assert done.returncode == 0, done.stderr
