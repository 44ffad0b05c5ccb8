"""Agents by name: a built-in, a checkpoint or run folder, or "module:factory", each with options after a colon."""

import contextlib
import copy
import functools
import hashlib
import inspect
import os
import re
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeGuard

from hearts_agents.adapting import adapted, is_agent
from hearts_agents.agent import Agent, LoadedAgent
from hearts_agents.bots.basic import DuckBot, HeuristicBot, RandomBot
from hearts_agents.bots.expert import ExpertBot, ShooterBot
from hearts_agents.chat.client import Chat
from hearts_agents.importing import import_named
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.checkpoint import POLICY, open_checkpoint, set_members
from hearts_agents.neural.network_set import NetworkSet
from hearts_agents.neural.playable import Playable
from hearts_agents.onnx_agent import OnnxAgent
from hearts_agents.programs.agent import Program
from hearts_agents.search.presets import expert_search, network_search
from hearts_env.errors import HeartsError, brief, one_of, switch, unknown
from hearts_env.rules import Rules, parse_options

AgentLike: TypeAlias = str | os.PathLike[str] | Agent
Builder = Callable[..., LoadedAgent]  # takes `seed`, and the options as keywords


def _openspiel_bot(seed: int | None = None, bot: str = "mcts", simulations: int = 100, worlds: int = 5) -> LoadedAgent:
    from hearts_agents.bots.openspiel import named_bot  # it needs an extra

    return named_bot(seed, bot, simulations, worlds)


BOTS: dict[str, Builder] = {
    "random": RandomBot,
    "duck": DuckBot,
    "heuristic": HeuristicBot,
    "expert": ExpertBot,
    "expert-v1": ExpertBot,
    "shooter": ShooterBot,
    "search": expert_search,
    "openspiel": _openspiel_bot,
}
# Agents outside this process. Their options may hold colons, and `command=` takes all the rest of the name.
OUTSIDE: dict[str, Builder] = {"program": Program, "chat": Chat}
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


class _Weights(NamedTuple):
    policy: Playable | NetworkSet
    rules: Rules
    folder: Path
    checksum: str


_WeightsRead = dict[tuple[Path, bool], _Weights]
# A factory is called again for each block of deals. A run that it loads must stay at the checkpoint that it first got.
_READ_BY_FACTORY: ContextVar[_WeightsRead] = ContextVar("read_by_factory")


def load(agent: AgentLike, seed: int | None = None) -> LoadedAgent:
    """The agent that a name stands for, such as "expert", "search:samples=200", "runs/first" or "my_bots:make".

    An object of your own is wrapped, and a loaded agent is returned itself. Call `close()` when you are done with it,
    or load it in a `with` statement.
    """
    if not is_name(agent):
        return adapted(agent)
    if problem := ambiguity(agent):
        warnings.warn(f"{problem} This is the built-in agent.", stacklevel=2)
    name, options = split_name(agent)
    version = versioned_name(name_of(agent))
    if build := BOTS.get(name) or OUTSIDE.get(name):
        loaded = _build(name, build, seed, options)
        version = loaded.version if loaded.free_text else version  # it names the prompt's version too
    elif name.lower().endswith(".onnx") and not (path := checkpoint_path(name) or Path(name)).is_dir():
        loaded = _build(name, OnnxAgent, seed, options, path)
    elif (folder := checkpoint_path(name.removesuffix(_WITH_SEARCH))) is not None:
        loaded, checkpoint = _load_network(name, folder, seed, options)
        if folder in checkpoint.parents:  # a run, whose newest checkpoint will not stay the newest
            version = str(checkpoint) + name_of(agent).strip().removeprefix(name.removesuffix(_WITH_SEARCH))
    elif name.partition(":")[0] in (*BUILT_IN, *OUTSIDE):
        raise HeartsError(f"Cannot read the options in {brief(name)}: write them as name=value.")
    elif _FACTORY.fullmatch(name):
        loaded = _from_factory(name_of(agent), import_named(name), options, _READ_BY_FACTORY.get({}), seed)
    elif "/" in name or os.sep in name:
        raise HeartsError(f"There is no checkpoint or run folder at {brief(name, 300)}.")
    else:
        hint = "A checkpoint, a run folder, an .onnx file or module:factory also works."
        raise HeartsError(f"{unknown('agent', name, (*BUILT_IN, *OUTSIDE))} {hint}")
    loaded.name, loaded.version = name_of(agent), version
    return loaded


def opened(agent: AgentLike, seed: int | None = None) -> contextlib.AbstractContextManager[LoadedAgent]:
    """`load` for a `with` statement that closes only what it loaded by name. An object is its owner's to close."""
    return load(agent, seed) if is_name(agent) else contextlib.nullcontext(load(agent))


def refuse_outside(name: str, source: str, remedy: str) -> None:
    """For a name that the user did not type, but that came from `source`: a stored run, or a web page."""
    kind, colon, _ = name.strip().partition(":")
    ours = colon and kind.partition(".")[0] in ("hearts_agents", "hearts_train")  # those agents' classes, as factories
    if kind in OUTSIDE or ours:
        raise HeartsError(f"{source} names {brief(name, 300)}, which could start a program or call a server. {remedy}")


def is_name(agent: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(agent, str | os.PathLike)


def is_agent_like(agent: object) -> TypeGuard[AgentLike]:
    return is_name(agent) or is_agent(agent)


def versioned_name(agent: AgentLike) -> str:
    """The name with the version that it stands for, such as "expert-v1:noise=0.1" for "expert:noise=0.1"."""
    if not isinstance(agent, str):
        return name_of(agent) if is_name(agent) else adapted(agent).version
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
        return adapted(agent).name
    # A path never means a built-in agent.
    return f"./{os.fspath(agent)}" if not isinstance(agent, str) and os.fspath(agent) in BUILT_IN else os.fspath(agent)


def split_name(agent: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """A name without its options, and the options."""
    text = name_of(agent).strip()
    if text.removeprefix(_BUILT_IN_PREFIX).partition(":")[0] in BUILT_IN:
        text = text.removeprefix(_BUILT_IN_PREFIX)
    if len(text) > MAX_NAME_LENGTH:
        raise HeartsError(f"An agent's name may have at most {MAX_NAME_LENGTH:,} characters.")
    kind, _, options = text.partition(":")
    if kind in OUTSIDE and "=" in options:
        before, *command = re.split(r"(?:^|,)\s*command\s*=", options, maxsplit=1)
        # A model's name stays text, even if it is 3.10.
        model = dict(re.findall(r"(?:^|,)\s*(model)\s*=\s*([^,]*[^,\s])", before))
        return kind, parse_options(before) | model | ({"command": command[0].strip()} if command else {})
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


def is_stored(agent: str) -> bool:
    """Whether this name, with any options and "+search", stands for a checkpoint."""
    name = split_name(agent)[0].removesuffix("+search")
    return name not in BOTS and checkpoint_path(name) is not None


def _build(name: str, build: Builder, seed: int | None, options: dict[str, Any], *leading: Any) -> LoadedAgent:
    parameters = list(inspect.signature(build).parameters.values())[len(leading) :]
    for option in options:
        one_of(f"option of {name}", option, [parameter.name for parameter in parameters if parameter.name != "seed"])
    for parameter in parameters:
        if parameter.default is parameter.empty and parameter.name not in ("seed", *options):
            raise HeartsError(f"The agent {name} needs an option: write {name}:{parameter.name}=...")
    return build(*leading, seed=seed, **options)


def _load_network(name: str, folder: Path, seed: int | None, options: dict[str, Any]) -> tuple[LoadedAgent, Path]:
    """The agent, and the folder of its checkpoint or set of networks."""
    trust, read = switch("trust", options.pop("trust", False)), _READ_BY_FACTORY.get({})
    if (key := (folder.absolute(), trust)) not in read:
        read[key] = _read_weights(folder, trust)
    weights = read[key]
    build: Builder = network_search if name.endswith(_WITH_SEARCH) else NetworkAgent
    agent = _build(name, build, seed, options, weights.policy, weights.rules)
    agent.checksum = weights.checksum
    return agent, weights.folder


def _read_weights(folder: Path, trust: bool) -> _Weights:
    if members := set_members(folder):
        digests = "".join(member.digests.get(POLICY, "") for member in members)
        return _Weights(NetworkSet(members, trust), Rules(), folder, hashlib.sha256(digests.encode()).hexdigest())
    checkpoint = open_checkpoint(folder)
    return _Weights(checkpoint.playable(trust), checkpoint.rules, checkpoint.folder, checkpoint.digests[POLICY])


def _from_factory(
    name: str, factory: Callable[..., object], options: dict[str, Any], read: _WeightsRead, seed: int | None
) -> LoadedAgent:
    outer = _READ_BY_FACTORY.set(read)
    try:
        made = factory(seed=seed, **options)
    except Exception as error:
        raise HeartsError(f"Calling {name} with seed={seed} raised {type(error).__name__}: {error}") from error
    finally:
        _READ_BY_FACTORY.reset(outer)
    if not is_agent(made):
        raise HeartsError(f"{name} returned {brief(made)}, which has no act(view) method.")
    agent = adapted(made)
    if agent.portable:
        agent = copy.copy(agent)  # a factory may hand out one agent under several names
    else:
        agent.factory = functools.partial(_from_factory, name, factory, options, read)
    agent.name = name
    return agent
