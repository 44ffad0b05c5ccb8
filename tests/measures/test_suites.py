import dataclasses
import json
import shutil

import pytest

from hearts_agents import evaluate, evaluate_suite, load
from helpers import hearts


@pytest.fixture(scope="module")
def small():
    return evaluate_suite("heuristic", "v1-small", workers=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def margins(result):
    return {(match.opponent_version, match.lineup, match.deals): round(match.margin, 4) for match in result.results}


def test_the_small_suite_never_changes(small):
    assert margins(small) == {("expert-v1", "1v3", 200): -2.3767, ("champion-v3", "1v3", 200): -5.21}


@pytest.mark.slow
def test_the_full_suite_never_changes():
    assert margins(evaluate_suite("heuristic")) == {
        ("expert-v1", "2v2", 1000): -2.5213,
        ("expert-v1", "1v3", 1000): -2.4297,
        ("champion-v3", "2v2", 1000): -4.9842,
        ("champion-v3", "1v3", 1000): -5.161,
    }


def test_a_match_of_a_suite_is_an_ordinary_evaluation(small):
    (result,) = evaluate("heuristic", "expert-v1", deals=200, lineup="1v3", seed=small.seed).results
    assert vars(small.results[0]) == vars(result) | {"lineup": "1v3"}


def test_a_run_in_the_folder_cannot_stand_in_for_an_opponent(small, tiny_run):
    shutil.copytree(tiny_run, "expert-v1")
    assert json.loads(hearts("eval", "heuristic", "--suite", "v1-small", "--json").stdout) == small.to_dict()


def test_one_journal_keeps_all_its_matches(small):
    class Costly:
        calls, heuristic = 0, load("heuristic")

        def act(self, view):
            raise NotImplementedError

        def act_batch(self, views):
            self.calls += len(views)
            return self.heuristic.act_batch(views)

    first, second = Costly(), Costly()
    assert margins(evaluate_suite(first, "v1-small", journal="answers", skip_forced=True)) == margins(small)
    assert margins(evaluate_suite(second, "v1-small", journal="answers", skip_forced=True)) == margins(small)
    assert second.calls == 0 < first.calls


def test_the_tables_hold_the_figures_and_keep_a_name_as_text(small):
    named = dataclasses.replace(small, agent_version="runs\\a_b|<i>\n& 5%#{$}")
    figures = [(f"{match.margin:+.2f}", f"{match.margin_ci[1] - match.margin:.2f}") for match in small.results]
    assert named.to_markdown().splitlines()[:3] == [
        "| agent | expert-v1, 1v3 | champion-v3, 1v3 |",
        "| --- | ---: | ---: |",
        r"| runs\\a\_b\|\<i\> \& 5%#{\$} | " + " | ".join(map(" ± ".join, figures)) + " |",
    ]
    name = r"runs\textbackslash{}a\_b\textbar{}\textless{}i\textgreater{} \& 5\%\#\{\$\}"
    assert " & ".join([name, *(rf"${a} \pm {b}$" for a, b in figures)]) + r" \\" in named.to_latex().splitlines()
    assert named.to_latex().isascii()
    command = "eval", "heuristic", "--suite", "v1-small"
    assert hearts(*command).stdout == small.to_markdown() + "\n"
    assert hearts(*command, "--format", "latex").stdout == small.to_latex() + "\n"


@pytest.mark.parametrize(
    "change",
    ["--deals 10", "--seed 0", "--vs duck", "--rules classic", "--lineup 1v3", "--episode game", "--precision 1"],
)
def test_nothing_can_change_what_a_suite_plays(change):
    assert (
        f"{change.split()[0]} does not go with --suite"
        in hearts("eval", "duck", "--suite", "v1", *change.split()).stderr
    )


def test_an_unknown_suite_or_a_stray_format_is_refused():
    assert "Choose from: v1, v1-small" in hearts("eval", "duck", "--suite", "v9").stderr
    assert "needs --suite" in hearts("eval", "duck", "--format", "latex").stderr
