import ast
from pathlib import Path

import pytest

from helpers import python

ROOT = Path(__file__).parent.parent


def imported_packages(folder):
    nodes = [node for path in (ROOT / folder).rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return {module.partition(".")[0] for module in modules if module.startswith("hearts_")}


@pytest.mark.parametrize(
    ("folder", "allowed"), [("hearts_env", {"hearts_env"}), ("agents/hearts_agents", {"hearts_env", "hearts_agents"})]
)
def test_imports_go_one_way(folder, allowed):
    assert imported_packages(folder) == allowed


def test_the_env_and_the_bots_never_import_torch():
    code = """
import sys, hearts_agents
hearts_agents.evaluate("expert", ["random", "duck", "heuristic", "shooter", "search:samples=2"], deals=1)
print("torch" in sys.modules)
"""
    assert python(code).stdout == "False\n"


def test_help_imports_nothing_heavy():
    code = """
import sys
from hearts_train.cli import main
main(["--help"], standalone_mode=False)
print(sorted({"numpy", "torch", "numba", "rich", "flask"} & sys.modules.keys()))
"""
    assert python(code).stdout.endswith("[]\n")


def test_no_top_level_package_shadows_another_project():
    assert not list(ROOT.glob("agents/__init__.py")) + list(ROOT.glob("train/__init__.py"))
