import ast
import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import hearts_agents
import hearts_env
from hearts_agents import evaluate

EXAMPLES = Path(__file__).parents[2] / "train" / "examples"
LEARNERS = ["ppo", "deep_monte_carlo", "magnetic_mirror_descent", "imitation"]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_examples_use_only_public_names(path):
    used = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("hearts_"):
            used += [(importlib.import_module(node.module), alias.name) for alias in node.names]
        elif isinstance(node, ast.Attribute):
            assert node.attr.startswith("__") or not node.attr.startswith("_")
            used += [
                (package, node.attr)
                for package in (hearts_env, hearts_agents)
                if getattr(node.value, "id", "") == package.__name__
            ]
    assert used
    assert [name for module, name in used if name not in module.__all__] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", LEARNERS)
def test_a_learning_example_runs_and_is_soon_ahead_of_random(name):
    command = [sys.executable, EXAMPLES / f"{name}.py", "--minutes", "0.25", "--deals", "100"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"against random: (\S+)", done.stdout)[1]) > 2


def test_the_rollout_search_beats_the_bot_that_plays_it_out(example):
    search = example("rollout_search").RolloutSearch(0, samples=16, rollout="duck")
    assert evaluate(search, "duck", deals=6).results[0].margin_ci[0] > 0


def test_the_text_agent_plays_what_its_model_says(example):
    text, prompts = example("text_agent"), []

    def model(prompt):
        prompts.append(prompt)
        return text.stand_in(prompt)

    options = {"deals": 2, "episode": "game", "rules": "standard:target_score=30"}
    (result,) = evaluate(text.TextAgent(model), "heuristic", skip_forced=True, on_illegal="replace", **options).results
    assert result.illegal_moves.count == 0
    assert any(prompt.startswith("In the tricks of hand 1") for prompt in prompts)
    (result,) = evaluate(
        text.TextAgent(lambda prompt: "Ah, as you wish."), "duck", deals=1, on_illegal="replace"
    ).results
    assert result.illegal_moves.rate == 1
