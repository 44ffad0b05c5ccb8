"""The reference lists what the packages export and nothing else, and what it says of arrays and layouts is true."""

import ast
import dataclasses
import functools
import importlib
import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import hearts_agents
import hearts_env
from hearts_agents.chat.client import Chat
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.programs.agent import Program
from hearts_agents.search.presets import network_search
from hearts_env.observations import ENCODINGS
from hearts_train import read_metrics
from in_memory import InMemory

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "reference"
MODULES = ["hearts_env", "hearts_env.records", "hearts_env.text", "hearts_agents", "hearts_train"]
# These need an extra, so their source is read.
WITH_EXTRAS = {
    "hearts_env.jax": "hearts_env/jax/__init__.py",
    "hearts_agents.sb3": "agents/hearts_agents/sb3.py",
    "hearts_agents.openspiel": "agents/hearts_agents/openspiel.py",
    "hearts_agents.textarena": "agents/hearts_agents/textarena.py",
    "hearts_agents.gym.minari": "agents/hearts_agents/gym/minari.py",
}


def page(name):
    return (REFERENCE / f"{name}.md").read_text("utf-8")


def entries():
    """Each entry's path and options."""
    text = "".join(path.read_text("utf-8") for path in REFERENCE.glob("*.md"))
    return dict(re.findall(r"(?m)^::: (\S+)\n((?: .*\n)*)", text))


@functools.cache
def helps(kind):
    """The docstring of each field of a class and its parents, or None."""
    found = {}
    for parent in reversed(kind.__mro__):
        if parent.__module__.startswith("hearts_"):
            body = ast.parse(inspect.getsource(parent)).body[0].body
            for node, after in zip(body, [*body[1:], None], strict=True):
                if isinstance(node, ast.AnnAssign):
                    found[node.target.id] = after.value.value if isinstance(after, ast.Expr) else None
    return found


def test_the_commands_and_settings_are_those_of_the_code():
    for path, text in runpy.run_path(str(ROOT / "tools" / "write_reference.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run `make docs`"


def test_the_reference_lists_exactly_what_is_exported():
    exported = {f"{module}.{name}" for module in MODULES for name in importlib.import_module(module).__all__}
    for module, path in WITH_EXTRAS.items():
        names = re.search(r"__all__ = (.*)", (ROOT / path).read_text("utf-8"))[1]
        exported |= {f"{module}.{name}" for name in ast.literal_eval(names)}
    # An entry with a heading of its own is something that a function returns, or an export under another name.
    listed = {(re.findall('heading: "(.*)"', options) or [path])[0] for path, options in entries().items()}
    assert {name for name in listed if name.startswith("hearts_")} == exported


def test_every_listed_function_and_field_has_its_help():
    missing = []
    for path, options in entries().items():
        if not path.startswith(tuple(WITH_EXTRAS)):
            listed = pkgutil.resolve_name(path)
            missing += [path] * (callable(listed) and not inspect.getdoc(listed))
            if dataclasses.is_dataclass(listed) and "members:" not in options:
                missing += [f"{path}.{name}" for name, text in helps(listed).items() if not text and name[0] != "_"]
    assert missing == []


def test_every_array_has_the_dtype_and_shape_that_its_help_gives(tiny_config):
    games, rollout = hearts_env.GameBatch(7, seed=0), InMemory(tiny_config).collected()
    rated, checked = hearts_agents.rated_positions("train", 7), 0
    for holder in (games, games.views(), hearts_env.BatchEnv(7).reset(), rated, rollout):
        sizes = {"n": len(rollout) if holder is rollout else 7, "games": 16, "seats": 4, "size": 586}
        for name in (name for name in dir(holder) if name[0] != "_"):
            if isinstance(array := getattr(holder, name), np.ndarray):
                text = helps(type(holder)).get(name) or getattr(type(holder), name).__doc__
                dtype, shape = re.match(r"(\w+)(?: or \w+)? \[(.*?)\]", text).groups()
                assert array.dtype.name.startswith(dtype), name
                assert array.shape == tuple(sizes.get(size) or int(size) for size in shape.split(", ")), name
                checked += 1
    assert checked > 40


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_observation_has_its_layout(name):
    encoding, sections = (
        hearts_env.Encoding(name),
        dict(re.findall(r"(?s)\n## (\w+)\n(.*?)(?=\n## )", page("observations"))),
    )
    based_on = {"history": "compact", "clues": "cards"}.get(name, name)
    rows = re.findall(r"(?m)^\| `(\w+)` \| ([\d ×]+) \|", sections[based_on] + sections[name])
    assert {part: tuple(map(int, shape.split(" × "))) for part, shape in rows} == encoding.shapes
    if name in ("compact", "history", "cards", "tokens"):
        assert list(dict(rows)) == list(encoding.slices)
    assert f'["{name}"](#{name}) | {encoding.dtype} [{encoding.size}]' in page("observations")


def test_every_metric_is_explained(tiny_run):
    assert [name for name in read_metrics(tiny_run)[0] if f"`{name}`" not in page("run-folder")] == []


@pytest.mark.parametrize(
    ("build", "pages"),
    [
        (NetworkAgent, ["agents"]),
        (network_search, ["agents", "search"]),
        (Program, ["programs"]),
        (Chat, ["language-models"]),
    ],
)
def test_every_option_of_an_agent_is_explained(build, pages):
    text = "".join((ROOT / "docs" / f"{name}.md").read_text("utf-8") for name in pages)
    options = inspect.signature(build).parameters.keys() - {"policy", "rules", "seed"}
    assert [option for option in options if f"`{option}`" not in text] == []
