"""Agents by name: a built-in, a checkpoint or run folder, or "module:factory", each with options after a colon."""

import inspect
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from hearts_agents.agent import Agent
from hearts_agents.bots.basic import DuckBot, HeuristicBot, RandomBot
from hearts_agents.bots.expert import ExpertBot, ShooterBot
from hearts_agents.bots.search import SearchBot
from hearts_agents.importing import import_named
from hearts_env.errors import HeartsError, brief, one_of, switch, unknown
from hearts_env.rules import parse_options

AgentLike: TypeAlias = str | os.PathLike[str] | Agent


def _openspiel(seed: int | None = None, bot: str = "mcts", simulations: int = 100, worlds: int = 5) -> Agent:
    from hearts_agents.openspiel import named_bot

    return named_bot(seed, bot, simulations, worlds)


BOTS: dict[str, Callable[..., Agent]] = {
    "random": RandomBot,
    "duck": DuckBot,
    "heuristic": HeuristicBot,
    "expert": ExpertBot,
    "shooter": ShooterBot,
    "search": SearchBot,
    "openspiel": _openspiel,
}
CHAMPION = Path(__file__).with_name("champion")
BUILT_IN = (*BOTS, "champion", "champion+search")
MAX_NAME_LENGTH = 4096
_WITH_SEARCH = "+search"
_FACTORY = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def load(agent: AgentLike, seed: int | None = None) -> Agent:
    """The agent that a name stands for, such as "expert", "search:samples=200", "runs/first" or "my_bots:make".

    An object that already has `act` is returned as it is.
    """
    if not isinstance(agent, str | os.PathLike):
        if isinstance(agent, type) or not isinstance(agent, Agent):
            raise HeartsError(f"{brief(agent)} is not an agent: give a name, or an object with an act(view) method.")
        return agent
    name, options = split_name(agent)
    if name in BOTS and isinstance(agent, str):
        return _build(name, BOTS[name], seed, options)
    if (folder := checkpoint_path(name.removesuffix(_WITH_SEARCH))) is not None:
        return _load_network(name, folder, seed, options)
    if _FACTORY.fullmatch(name) and name.partition(":")[0] not in BUILT_IN:
        return _from_factory(name, seed, options)
    if name.partition(":")[0] in BUILT_IN:
        raise HeartsError(f"Cannot read the options in {brief(name)}: write them as name=value.")
    if "/" in name or os.sep in name:
        raise HeartsError(f"There is no checkpoint or run folder at {brief(name, 300)}.")
    raise HeartsError(f"{unknown('agent', name, BUILT_IN)} A checkpoint, a run folder or module:factory also works.")


def name_of(agent: AgentLike) -> str:
    return os.fspath(agent) if isinstance(agent, str | os.PathLike) else getattr(agent, "name", type(agent).__name__)


def split_name(agent: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """A name without its options, and the options."""
    text = os.fspath(agent).strip()
    if len(text) > MAX_NAME_LENGTH:
        raise HeartsError(f"An agent's name may have at most {MAX_NAME_LENGTH:,} characters.")
    name, colon, options = text.rpartition(":")
    if colon and "=" in options and checkpoint_path(text.removesuffix(_WITH_SEARCH)) is None:
        return name, parse_options(options)
    return text, {}


def checkpoint_path(name: str) -> Path | None:
    """Where `name` points on disk, if anywhere."""
    if name == "champion":
        return CHAMPION
    try:
        path = Path(name).expanduser()
        return path if name and path.exists() else None
    except (OSError, RuntimeError, ValueError):  # not a possible path, or an unknown user's home
        return None


def _build(name: str, build: Callable[..., Agent], seed: int | None, options: dict[str, Any], *leading: Any) -> Agent:
    known = [option for option in list(inspect.signature(build).parameters)[len(leading) :] if option != "seed"]
    for option in options:
        one_of(f"option of {name}", option, known)
    return build(*leading, seed=seed, **options)


def _load_network(name: str, folder: Path, seed: int | None, options: dict[str, Any]) -> Agent:
    from hearts_agents.neural.agent import NetworkAgent
    from hearts_agents.neural.checkpoint import open_checkpoint
    from hearts_agents.neural.search import NetworkSearch

    checkpoint = open_checkpoint(folder)
    policy = checkpoint.policy(trust=switch("trust", options.pop("trust", False)))
    build = NetworkSearch if name.endswith(_WITH_SEARCH) else NetworkAgent
    return _build(name, build, seed, options, policy, checkpoint.rules)


def _from_factory(name: str, seed: int | None, options: dict[str, Any]) -> Agent:
    factory = import_named(name)
    try:
        agent = factory(seed=seed, **options)
    except Exception as error:
        raise HeartsError(f"Calling {name}(seed={seed}) raised {type(error).__name__}: {error}") from error
    if not isinstance(agent, Agent):
        raise HeartsError(f"{name} returned {brief(agent)}, which has no act(view) method.")
    return agent
