"""What import-linter cannot say. Its contracts are in pyproject.toml."""

import ast
import graphlib
from pathlib import Path

from helpers import python

ROOT = Path(__file__).parent.parent
ENGINE = "hearts_env.engine", "hearts_env.kernels"
SOURCES = {
    ".".join(path.relative_to(ROOT / parent).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for parent, package in (("", "hearts_env"), ("agents", "hearts_agents"), ("train", "hearts_train"))
    for path in (ROOT / parent / package).rglob("*.py")
}


def imports(tree):
    """(module, name) pairs, wherever in the file they stand."""
    return [
        (node.module, alias.name) for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) for alias in node.names
    ]


def test_only_files_with_kernels_know_the_engines_rows():
    offenders = []
    for name, tree in SOURCES.items():
        from_engine = [imported for module, imported in imports(tree) if module.startswith(ENGINE)]
        if {"kernel", "inlined", "vectorised"} & set(from_engine):
            continue
        offenders += [(name, imported) for imported in from_engine if imported.isupper()]
        if not name.startswith("hearts_env"):
            private = [node.attr for node in ast.walk(tree) if getattr(node, "attr", "") in ("_state", "_states")]
            offenders += [(name, used) for used in from_engine + private]
    assert offenders == []


def test_there_is_no_circle_of_imports():
    graph = {
        name: {f"{module}.{part}" if f"{module}.{part}" in SOURCES else module for module, part in imports(tree)}
        for name, tree in SOURCES.items()
    }
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= SOURCES.keys()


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
