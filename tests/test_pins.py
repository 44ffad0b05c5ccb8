"""A seed gives the same cards and figures in every release. Never regenerate the fixture."""

import json
from pathlib import Path

import pytest

from pins import PINS

RELEASED = json.loads((Path(__file__).parent / "fixtures" / "v1" / "pins.json").read_text())


@pytest.mark.parametrize("name", RELEASED)
def test_seeded_behaviour_is_the_releases(name):
    assert PINS[name]() == RELEASED[name]
