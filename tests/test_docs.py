"""The manual's code blocks and the notebooks run as written, with smaller budgets."""

import json
import re
import shlex
from pathlib import Path

import pytest

from hearts_train import read_metrics
from hearts_train.cli import main
from helpers import hearts, python

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("agents/**/README.md"))]
SMALL_BUDGETS = {
    "train": "--set num_envs=16 --set eval_deals=2 --set milestones=1 --threads 1 --deals 1",
    "eval": "--deals 1",
    "ladder": "--deals 1",
    "exploit": "--minutes 0.001 --deals 1 --threads 1",
    "diagnose": "--deals 8",
    "review": "--samples 2",
    "bench": "--seconds 0.001",
    "advise": "--samples 2",
    "sweep": "--set num_envs=16 --set eval_deals=2 --set milestones=1 --seeds 1 --minutes 0.001",
    "compare": "--deals 2 --workers 1",
}
# A stand-in for Weights & Biases, which keeps what it is given.
WANDB = """
import contextlib, json, types

@contextlib.contextmanager
def init(project, config):
    logged = []
    yield types.SimpleNamespace(log=lambda metrics, step: logged.append([step, metrics]))
    with open("wandb.json", "w") as file:
        json.dump({"config": config, "logged": logged}, file)
"""


def run_command(line):
    words = shlex.split(line, comments=True)
    if "hearts_train" in words:  # under torchrun, which has a test of its own
        arguments = words[words.index("hearts_train") + 1 :]
        main.commands[arguments[0]].make_context(arguments[0], arguments[1:])
    elif words[:2] == ["hearts", "play"]:  # it serves until it is stopped
        main.commands["play"].make_context("play", words[2:])
    elif words[:1] == ["hearts"]:
        budget = [] if "--suite" in words else SMALL_BUDGETS.get(words[1], "").split()
        if words[1] == "train":
            budget += ["--hands", "32"] if "--hands" in words else ["--minutes", "0.001"]
        done = hearts(*words[1:], *budget)
        assert done.exit_code == 0, f"{line}\n{done.output}"
    else:  # installing and testing, which CI does for real
        assert not words or words[0] in ("make", "pip", "python", "python3", "pytest", "source", ".ci/run"), line
        assert all((ROOT / word).exists() for word in words if word.endswith((".py", ".txt")))


def marked(page):
    needs_extras = page.stem in ("integrations", "jax", "language-models")
    return pytest.param(page, marks=pytest.mark.integration if needs_extras else pytest.mark.slow)


@pytest.mark.parametrize("page", [marked(page) for page in PAGES], ids=lambda page: str(page.relative_to(ROOT)))
def test_code_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    script = ""
    for language, code in re.findall(r"```(\w*)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if named := re.match(r"# (\w+\.(py|toml))\n", code):
            Path(named[1]).write_text(code, "utf-8")
        elif language == "json":
            Path("example.jsonl").write_text(json.dumps(json.loads(code)))
            run_command("hearts replay example.jsonl")
        elif language == "python":
            script += code
        else:
            assert language in ("bash", "text")
            for line in code.replace("\\\n", " ").splitlines() if language == "bash" else ():
                run_command(line)
    Path("wandb.py").write_text(WANDB)
    python(script)
    if "import wandb" in script:
        kept = json.loads(Path("wandb.json").read_text())
        assert kept["logged"] == [[row["hands"], row] for row in read_metrics("runs/logged")]
        assert all(type(step) is int for step, _ in kept["logged"])
        assert kept["config"]["hands"] == 1024


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run_and_draw(path, tmp_path, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.setenv("OMP_WAIT_POLICY", "PASSIVE")  # spinning threads crawl when another test has a core
    notebook = nbclient.execute(nbformat.read(path, 4), cwd=tmp_path, timeout=900)
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
