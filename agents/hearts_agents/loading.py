"""Agents by name: a built-in, a checkpoint or run folder, or "module:factory", each with options after a colon."""

import contextlib
import inspect
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

from hearts_agents.agent import Agent, OneByOne, is_agent
from hearts_agents.importing import import_named, import_own
from hearts_env.errors import HeartsError, brief, one_of, switch, unknown
from hearts_env.rules import Rules, parse_options

AgentLike: TypeAlias = str | os.PathLike[str] | Agent

# Entry points, as in Gymnasium's registry: the searches build on `play_out`, which takes names.
BOTS = {
    "random": "bots.basic:RandomBot",
    "duck": "bots.basic:DuckBot",
    "heuristic": "bots.basic:HeuristicBot",
    "expert": "bots.expert:ExpertBot",
    "expert-v1": "bots.expert:ExpertBot",
    "shooter": "bots.expert:ShooterBot",
    "search": "search.monte_carlo:SearchBot",
    "openspiel": "openspiel:named_bot",
}
CHAMPION = Path(__file__).with_name("champion")
NETWORKS = {
    "champion": CHAMPION,
    "champion-v3": CHAMPION,
    "champion-v2": CHAMPION / "v2",
    "champion-v1": CHAMPION / "v1",
}
NEWEST = {"expert": "expert-v1", "champion": "champion-v3"}  # the version that each bare name stands for
_WITH_SEARCH = "+search"
BUILT_IN = (*BOTS, *NETWORKS, *(name + _WITH_SEARCH for name in NETWORKS))
_BUILT_IN_PREFIX = "builtin:"
MAX_NAME_LENGTH = 4096
_FACTORY = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def load(agent: AgentLike, seed: int | None = None) -> Any:
    """The agent that a name stands for, such as "expert", "search:samples=200", "runs/first" or "my_bots:make".

    An object that already has `act` is returned itself. An agent without `act_batch` is given one.
    """
    loaded = make_agent(agent, seed)
    if not hasattr(loaded, "act_batch"):
        with contextlib.suppress(AttributeError, TypeError):  # an object with __slots__ has no room for it
            object.__setattr__(loaded, "act_batch", OneByOne(loaded, name_of(agent)))
    return loaded


def make_agent(agent: AgentLike, seed: int | None = None) -> Agent:
    """`load`, which leaves a user's object untouched."""
    if not is_name(agent):
        if not is_agent(agent):
            raise HeartsError(f"{brief(agent)} is not an agent: give a name, or an object with an act(view) method.")
        return agent
    if problem := ambiguity(agent):
        warnings.warn(f"{problem} This is the built-in agent.", stacklevel=3)
    name, options = split_name(agent)
    if name in BOTS:
        return _build(name, import_own(BOTS[name]), seed, options)
    if (folder := checkpoint_path(name.removesuffix(_WITH_SEARCH))) is not None:
        return _load_network(name, folder, seed, options)
    if _FACTORY.fullmatch(name) and name.partition(":")[0] not in BUILT_IN:
        return _from_factory(name, seed, options)
    if name.partition(":")[0] in BUILT_IN:
        raise HeartsError(f"Cannot read the options in {brief(name)}: write them as name=value.")
    if "/" in name or os.sep in name:
        raise HeartsError(f"There is no checkpoint or run folder at {brief(name, 300)}.")
    raise HeartsError(f"{unknown('agent', name, BUILT_IN)} A checkpoint, a run folder or module:factory also works.")


def is_name(agent: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(agent, str | os.PathLike)


def is_agent_like(agent: object) -> TypeGuard[AgentLike]:
    return is_name(agent) or is_agent(agent)


def versioned_name(agent: AgentLike) -> str:
    """The name with the version that it stands for, such as "expert-v1:noise=0.1" for "expert:noise=0.1"."""
    if not isinstance(agent, str):
        return name_of(agent)
    bare = split_name(agent)[0].removesuffix(_WITH_SEARCH)
    return agent.strip().removeprefix(_BUILT_IN_PREFIX).replace(bare, NEWEST[bare], 1) if bare in NEWEST else agent


def ambiguity(agent: str | os.PathLike[str]) -> str | None:
    """What to tell a user who names a built-in agent while the current folder has a run of that name."""
    bare = split_name(agent)[0].removesuffix(_WITH_SEARCH)
    if bare not in BUILT_IN or name_of(agent).strip().startswith(_BUILT_IN_PREFIX):
        return None
    if not any(Path(bare, part).exists() for part in ("checkpoints", "checkpoint.json", "recipe.toml")):
        return None
    return (
        f"The name {bare!r} is ambiguous: it is a built-in agent, and a run in this folder. "
        f"Write ./{bare} for your run, or {_BUILT_IN_PREFIX}{bare} for the built-in."
    )


def name_of(agent: AgentLike) -> str:
    if not is_name(agent):
        return getattr(agent, "name", type(agent).__name__)
    # A path never means a built-in agent.
    return f"./{os.fspath(agent)}" if not isinstance(agent, str) and os.fspath(agent) in BUILT_IN else os.fspath(agent)


def split_name(agent: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """A name without its options, and the options."""
    text = name_of(agent).strip()
    if text.removeprefix(_BUILT_IN_PREFIX).partition(":")[0] in BUILT_IN:
        text = text.removeprefix(_BUILT_IN_PREFIX)
    if len(text) > MAX_NAME_LENGTH:
        raise HeartsError(f"An agent's name may have at most {MAX_NAME_LENGTH:,} characters.")
    name, colon, options = text.rpartition(":")
    if colon and "=" in options and checkpoint_path(text.removesuffix(_WITH_SEARCH)) is None:
        return name, parse_options(options)
    return text, {}


def checkpoint_path(name: str) -> Path | None:
    """Where `name` points on disk, if anywhere."""
    if name in NETWORKS:
        return NETWORKS[name]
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
    trust = switch("trust", options.pop("trust", False))
    if members := import_own("neural.checkpoint:set_members")(folder):
        source = import_own("neural.network_set:NetworkSet")(members, trust), Rules()
    else:
        checkpoint = import_own("neural.checkpoint:open_checkpoint")(folder)
        source = checkpoint.playable(trust), checkpoint.rules
    build = import_own("search.network:NetworkSearch" if name.endswith(_WITH_SEARCH) else "neural.agent:NetworkAgent")
    return _build(name, build, seed, options, *source)


def _from_factory(name: str, seed: int | None, options: dict[str, Any]) -> Agent:
    factory = import_named(name)
    try:
        agent = factory(seed=seed, **options)
    except Exception as error:
        raise HeartsError(f"Calling {name}(seed={seed}) raised {type(error).__name__}: {error}") from error
    if not is_agent(agent):
        raise HeartsError(f"{name} returned {brief(agent)}, which has no act(view) method.")
    return agent
