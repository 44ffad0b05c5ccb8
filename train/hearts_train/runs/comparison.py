"""Comparing settings over seeds: group the runs by what differs, and play them all on the same deals."""

import itertools
import math
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hearts_agents.arena.evaluation import evaluate
from hearts_agents.arena.statistics import Mean
from hearts_agents.importing import is_plugin
from hearts_agents.loading import AgentLike, make_agent, name_of, split_name, versioned_name
from hearts_agents.provenance import provenance
from hearts_env.errors import HeartsError, one_of, switch
from hearts_env.rules import Rules, RulesLike, as_rules
from hearts_train.config import Config
from hearts_train.runs.comparison_report import Comparison, Curve, Difference, Group, RunMargin
from hearts_train.runs.folder import CONFIG, is_finished, saved_config
from hearts_train.runs.metrics import MARGIN, METRICS, margins_in, read_metrics
from hearts_train.runs.significance import difference_interval

DEFAULT_DEALS = 2000
_CURVE_POINTS = 30


@dataclass(frozen=True)
class _Run:
    path: Path
    config: Config
    trusted: bool


def compare(
    runs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    opponent: AgentLike = "expert",
    *,
    deals: int = DEFAULT_DEALS,
    rules: RulesLike | None = None,
    seed: int = 0,
    trust: bool = False,
    workers: int | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Comparison:
    """Each group's margin against `opponent` with its interval over the seeds, and the differences between groups.

    `runs` are runs, or folders that hold runs. They play under their own rules, unless `rules` is given.
    """
    found = _finished_runs([runs] if isinstance(runs, str | os.PathLike) else runs, switch("trust", trust))
    rules = _common_rules(found) if rules is None else as_rules(rules)
    agents = {run.path: _agent_name(run) for run in found}
    for agent in (opponent, *agents.values()):  # fail before any deal is played
        make_agent(agent, seed)
    margins = {}
    for done, (path, agent) in enumerate(agents.items(), 1):
        (result,) = evaluate(agent, opponent, deals=deals, rules=rules, seed=seed, workers=workers).results
        margins[path] = result.margin
        if on_progress:
            on_progress(done / len(agents))

    axis = "hands" if all(run.config.hands for run in found) else "seconds"
    logs = {run.path: margins_in(read_metrics(run.path)) if (run.path / METRICS).exists() else {} for run in found}
    logged = [name for name in (name_of(opponent), *logs[found[0].path]) if all(name in log for log in logs.values())]
    groups, by_seed = [], {}
    for name, (settings, members) in _grouped(found).items():
        by_seed[name] = _by_seed(members, margins)
        (mean := Mean()).add(by_seed[name])
        curve = _curve([logs[run.path][logged[0]] for run in members], logged[0], axis) if logged else None
        listed = [RunMargin(str(run.path), run.config.seed, margins[run.path]) for run in members]
        groups.append(Group(name, mean.count, mean.value, mean.interval, settings, listed, curve))
    groups.sort(key=lambda group: -group.margin)
    differences = [_difference(*pair, by_seed) for pair in itertools.combinations(groups, 2)]
    return Comparison(
        name_of(opponent), versioned_name(opponent), rules.describe(), deals, seed, groups, differences, provenance()
    )


def _finished_runs(named: Iterable[str | os.PathLike[str]], trust: bool) -> list[_Run]:
    runs, unfinished = {}, []
    for name in named:
        text, options = split_name(name)
        for option in options:
            one_of("option of a run", option, ["trust"])
        folder = Path(text).expanduser()
        paths = [folder] if (folder / CONFIG).is_file() else sorted(path.parent for path in folder.rglob(CONFIG))
        if not paths:
            raise HeartsError(f"{folder} is neither a run nor a folder that holds one: there is no {CONFIG} in it.")
        for path in paths:
            if is_finished(path):
                runs[path.resolve()] = _Run(path, saved_config(path), trust or options.get("trust") is True)
            else:
                unfinished.append(str(path))
    if not runs:
        raise HeartsError("None of these runs has spent its budget yet, so there is nothing to compare.")
    if unfinished:
        warnings.warn(f"These runs are unfinished, and are left out: {', '.join(unfinished)}.", stacklevel=3)
    return list(runs.values())


def _agent_name(run: _Run) -> str:
    if not run.trusted and (code := [name for name in (run.config.network, run.config.observation) if is_plugin(name)]):
        raise HeartsError(
            f"{run.path} uses {code[0]}, and playing it would run that code. If you trust it, add --trust."
        )
    return name_of(run.path) + ":trust=true" * run.trusted


def _common_rules(runs: list[_Run]) -> Rules:
    if len(rules := {run.config.rules for run in runs}) > 1:
        raise HeartsError("These runs were trained under different rules. Name those to play them under with --rules.")
    return rules.pop()


def _settings(config: Config) -> dict[str, Any]:
    """Flat, and without the seed."""
    flat: dict[str, Any] = {}
    for key, value in (config.to_dict() | {"rules": config.rules.describe()}).items():
        flat |= {f"{key}.{name}": item for name, item in value.items()} if isinstance(value, dict) else {key: value}
    return {key: value for key, value in flat.items() if key != "seed"}


def _grouped(runs: list[_Run]) -> dict[str, tuple[dict[str, Any], list[_Run]]]:
    """By name: the settings in which the group differs from others, and its runs."""
    settings = [_settings(run.config) for run in runs]
    keys = dict.fromkeys(key for own in settings for key in own)
    differing = [key for key in keys if any(own.get(key) != settings[0].get(key) for own in settings)]
    groups: dict[str, tuple[dict[str, Any], list[_Run]]] = {}
    for run, own in zip(runs, settings, strict=True):
        distinct = {key: own.get(key) for key in differing}
        name = ", ".join(f"{key}={'default' if value is None else value}" for key, value in distinct.items())
        groups.setdefault(name or "all runs", (distinct, []))[1].append(run)
    return groups


def _by_seed(runs: list[_Run], margins: dict[Path, float]) -> np.ndarray:
    """Runs that share their seed are not independent, so together they count once."""
    seeds = dict.fromkeys(run.config.seed for run in runs)
    return np.array([np.mean([margins[run.path] for run in runs if run.config.seed == seed]) for seed in seeds])


def _difference(first: Group, second: Group, by_seed: dict[str, np.ndarray]) -> Difference:
    low, high = difference_interval(by_seed[first.name], by_seed[second.name], len(by_seed))
    clear = None if math.isinf(high) else low > 0 or high < 0
    return Difference(first.name, second.name, first.margin - second.margin, (low, high), clear)


def _curve(logs: list[Sequence[Any]], opponent: str, axis: str) -> Curve:
    """The runs' own periodic evaluations, brought to common points."""
    series = [np.array([(row.get(axis, 0), row[MARGIN + opponent]) for row in rows]).T for rows in logs]
    start, end = max(x[0] for x, _ in series), min(x[-1] for x, _ in series)
    points = np.unique(np.linspace(min(start, end), end, _CURVE_POINTS))
    values = np.array([np.interp(points, x, y) for x, y in series])
    return Curve(
        opponent, axis, points.tolist(), *(summary(values, 0).tolist() for summary in (np.mean, np.min, np.max))
    )
