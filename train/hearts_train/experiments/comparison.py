"""Comparing settings over seeds: group the runs by their identity, and play them all on the same deals."""

import itertools
import math
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hearts_agents.arena.evaluation import deal_margins
from hearts_agents.importing import is_plugin
from hearts_agents.loading import AgentLike, load, name_of, opened, split_name
from hearts_agents.provenance import provenance
from hearts_env.errors import HeartsError, one_of, switch
from hearts_env.rules import Rules, RulesLike, as_rules
from hearts_train.config.files import STAGES, read_settings
from hearts_train.config.settings import Config
from hearts_train.experiments.comparison_report import Comparison, Curve, Difference, Group, RunMargin
from hearts_train.experiments.significance import Margins, difference_interval, margin_interval
from hearts_train.runs.folder import CONFIG, RECIPE, is_finished, saved_config
from hearts_train.runs.identity import flat, identity, saved_contents
from hearts_train.runs.metrics import MARGIN, METRICS, margins_in, read_metrics

_CURVE_POINTS = 30


@dataclass(frozen=True)
class _Run:
    """A run, or a recipe with all its stages."""

    path: Path
    trusted: bool
    seed: int
    identity: dict[str, str]  # without the seed
    settings: dict[str, Any]  # as the user knows them
    playing: dict[Path, Config]  # the runs whose networks it plays with


def compare(
    runs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    opponent: AgentLike = "expert",
    *,
    deals: int = 2000,
    rules: RulesLike | None = None,
    seed: int = 0,
    trust: bool = False,
    workers: int | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Comparison:
    """Each group's margin against `opponent`, and the differences, with intervals over the seeds and the deals.

    `runs` are runs, or folders that hold runs. They play under their own rules, unless `rules` is given.
    """
    found = _finished_runs([runs] if isinstance(runs, str | os.PathLike) else runs, switch("trust", trust))
    rules = _common_rules(found) if rules is None else as_rules(rules)
    agents, margins = {run.path: _agent_name(run) for run in found}, {}
    for agent in agents.values():  # fail before any deal is played
        load(agent).check_rules(rules)
    with opened(opponent, seed) as rival:
        for path, agent in agents.items():
            margins[path] = deal_margins(agent, rival, deals=deals, rules=rules, seed=seed, workers=workers)
            if on_progress:
                on_progress(len(margins) / len(agents))

    axis = "hands" if all(config.hands for run in found for config in run.playing.values()) else "seconds"
    logs = {run.path: _logged_margins(run, rules) for run in found}
    logged = [name for name in (rival.name, *logs[found[0].path]) if all(name in log for log in logs.values())]
    groups, by_seed = [], dict[str, Margins]()
    for name, settings, members in _grouped(found):
        # Runs that share their seed are not independent, so together they count once.
        seeds = sorted({run.seed for run in members})
        own = by_seed[name] = np.array([np.mean([margins[r.path] for r in members if r.seed == s], 0) for s in seeds])
        curve = _curve([logs[run.path][logged[0]] for run in members], logged[0], axis) if logged else None
        listed = [RunMargin(str(run.path), run.seed, float(margins[run.path].mean())) for run in members]
        groups.append(Group(name, len(seeds), float(own.mean()), margin_interval(own), settings, listed, curve))
    groups.sort(key=lambda group: -group.margin)
    differences = []
    for first, second in itertools.combinations(groups, 2):
        low, high = difference_interval(by_seed[first.name], by_seed[second.name], len(groups))
        clear = None if math.isinf(high) else low > 0
        differences.append(Difference(first.name, second.name, first.margin - second.margin, (low, high), clear))
    return Comparison(rival.name, rival.version, rules.describe(), deals, seed, groups, differences, provenance())


def _finished_runs(named: Iterable[str | os.PathLike[str]], trust: bool) -> list[_Run]:
    runs: dict[Path, tuple[Path, _Run | None]] = {}
    for name in named:
        text, options = split_name(name)
        for option in options:
            one_of("option of a run", option, ["trust"])
        folder = Path(text).expanduser()
        paths = {path.parent for file in (CONFIG, RECIPE) for path in folder.rglob(file)}
        if not paths:
            raise HeartsError(f"{folder} is neither a run nor a folder that holds one: there is no {CONFIG} in it.")
        for path in sorted(path for path in paths if paths.isdisjoint(path.parents)):  # a stage is part of its recipe
            runs[path.resolve()] = path, _run_at(path, trust or options.get("trust") is True)
    if not (finished := [run for _, run in runs.values() if run]):
        raise HeartsError("None of these runs has spent its budget yet, so there is nothing to compare.")
    if unfinished := [str(path) for path, run in runs.values() if not run]:
        warnings.warn(f"These runs are unfinished, and are left out: {', '.join(unfinished)}.", stacklevel=3)
    return finished


def _run_at(path: Path, trusted: bool) -> _Run | None:
    """None if it is unfinished. A stage that is named by itself has the identity of its recipe up to there."""
    whole, parts, playing = path if (path / RECIPE).is_file() else path.resolve().parent, {"": path}, [path]
    settings = read_settings(whole / RECIPE)[0] if (whole / RECIPE).is_file() else saved_config(path).to_dict()
    if isinstance(stages := settings.get(STAGES), dict):
        plays = [name for name, own in stages.items() if isinstance(own, dict) and own.get("plays")]
        names = [name for name in stages if name in plays or (whole / name).is_dir()]
        if whole != path:
            plays = [path.resolve().name]
            names = [*itertools.takewhile(lambda name: name not in plays, names), *plays]
        parts, playing = {f"{name}: ": whole / name for name in names}, [whole / name for name in plays]
    if not all(map(is_finished, parts.values())):
        return None
    alike = {
        prefix + key: value
        for prefix, part in parts.items()
        for key, value in identity(saved_config(part), saved_contents(part)).items()
        if key != "seed"
    }
    configs = {part: saved_config(part) for part in playing}
    return _Run(path, trusted, settings.get("seed", 0), alike, flat(settings) | {STAGES: list(stages or ())}, configs)


def _agent_name(run: _Run) -> str:
    code = [name for config in run.playing.values() for name in (config.network, config.observation) if is_plugin(name)]
    if code and not run.trusted:
        raise HeartsError(
            f"{run.path} uses {code[0]}, and playing it would run that code. If you trust it, add --trust."
        )
    return name_of(run.path) + ":trust=true" * run.trusted


def _common_rules(runs: list[_Run]) -> Rules:
    first, *others = ([config.rules for config in run.playing.values()] for run in runs)
    if not (common := [rules for rules in first if all(rules in own for own in others)]):
        raise HeartsError("These runs were trained under different rules. Name those to play them under with --rules.")
    return common[0]


def _logged_margins(run: _Run, rules: Rules) -> dict[str, Any]:
    path = max(run.playing, key=lambda path: run.playing[path].rules == rules)
    return margins_in(read_metrics(path)) if (path / METRICS).exists() else {}


def _grouped(runs: list[_Run]) -> list[tuple[str, dict[str, Any], list[_Run]]]:
    """Each group's name, the settings in which it differs from others, and its runs."""
    groups: dict[frozenset[tuple[str, str]], list[_Run]] = {}
    for run in runs:
        groups.setdefault(frozenset(run.identity.items()), []).append(run)
    identities = [members[0].identity for members in groups.values()]
    causes = {key.rpartition(": ")[2] for key in _differing(identities)}
    settings = [members[0].settings for members in groups.values()]
    varied = [key for key in _differing(settings) if len({repr(own[key]) for own in settings if key in own}) > 1]
    keys = [key for key in varied if key == STAGES or any(f".{key}".endswith(f".{cause}") for cause in causes)]
    shown = [{key: own[key] for key in keys if key in own} for own in settings]
    # Where the settings read alike, the contents of what they name tell the groups apart.
    twins = [[own for own, other in zip(identities, shown, strict=True) if repr(other) == repr(each)] for each in shown]
    for each, own, alike in zip(shown, identities, twins, strict=True):
        each |= {key: f"{each[key]} ({own.get(key)})" if key in each else own.get(key) for key in _differing(alike)}
    names = [", ".join(f"{k}={'default' if v is None else v}" for k, v in each.items()) or "all runs" for each in shown]
    names = [name if names.count(name) == 1 else f"{name} ({each!r})" for name, each in zip(names, shown, strict=True)]
    return list(zip(names, shown, groups.values(), strict=True))


def _differing(tables: list[dict[str, Any]]) -> list[str]:
    keys = dict.fromkeys(key for table in tables for key in table)
    return [key for key in keys if len({repr(table.get(key)) for table in tables}) > 1]


def _curve(logs: list[Sequence[Any]], opponent: str, axis: str) -> Curve:
    """The runs' own periodic evaluations, brought to common points."""
    series = [np.array([(row.get(axis, 0), row[MARGIN + opponent]) for row in rows]).T for rows in logs]
    start, end = max(x[0] for x, _ in series), min(x[-1] for x, _ in series)
    points = np.unique(np.linspace(min(start, end), end, _CURVE_POINTS))
    values = np.array([np.interp(points, x, y) for x, y in series])
    return Curve(
        opponent, axis, points.tolist(), *(summary(values, 0).tolist() for summary in (np.mean, np.min, np.max))
    )
