"""Checkpoints: a folder with the weights as safetensors and their description as JSON. Never pickle."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from hearts_agents.importing import is_plugin, warn_of_changes
from hearts_agents.literals import restored, storable
from hearts_agents.neural.compiled import has_compiled_form
from hearts_agents.neural.playable import unfamiliar_aims, unfamiliar_rules
from hearts_agents.neural.spec import NetworkSpec, plain_name
from hearts_agents.neural.stored import StoredPolicy
from hearts_agents.validation import checked_dataclass, described, exactly
from hearts_env import observations
from hearts_env.errors import HeartsError, brief
from hearts_env.files import atomically, read_text
from hearts_env.rules import Rules, as_rules

if TYPE_CHECKING:
    from torch import Tensor

    from hearts_agents.neural.network import Policy

FORMAT = "hearts-checkpoint"
VERSION = 1
DESCRIPTION = "checkpoint.json"
POLICY = "policy.safetensors"
CHECKPOINTS = "checkpoints"  # the subfolder of a run
NETWORKS = "networks"  # the subfolder of a set of networks
_SHARED = "shared_networks.txt"  # in such a set: the folders of further members, which another set holds
MAX_DESCRIPTION_LENGTH = 1 << 20
_NETWORK_KEYS = ("players", "sees_scores", "name", "options")
_Object = Annotated[dict[str, Any], exactly("an object")]
_Digests = Annotated[dict[str, str], described("an object of checksums")]


@checked_dataclass("key of the encoding")
class _EncodingKey:
    name: Annotated[str, exactly("the encoding's name")]
    version: Any

    def __post_init__(self) -> None:
        known = is_plugin(self.name) or self.name in observations.ENCODINGS
        if not known or self.version != observations.VERSION:
            raise HeartsError(
                f"it needs version {brief(self.version)} of the encoding {brief(self.name)}, and this release has "
                f"version {observations.VERSION} of {', '.join(observations.ENCODINGS)}."
            )


@checked_dataclass("key")
class _Description:
    rules: _Object
    encoding: _Object
    network: _Object
    training: _Object
    sha256: _Digests
    modules: _Digests = field(default_factory=dict)


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    rules: Rules
    network: NetworkSpec
    training: dict[str, Any]  # how it was made; the trainer's to define
    digests: dict[str, str]  # SHA-256 of each tensor file
    modules: dict[str, str] = field(default_factory=dict)  # SHA-256 of each user's module that it was trained with

    def tensors(self, name: str) -> dict[str, "Tensor"]:
        import safetensors.torch

        return self._read(name, safetensors.torch.load)

    def _read(self, name: str, parse: Callable[[bytes], dict[str, Any]]) -> dict[str, Any]:
        try:
            data = (self.folder / name).read_bytes()
        except OSError as error:
            raise HeartsError(f"Cannot read {self.folder / name}: {error.strerror}.") from error
        if hashlib.sha256(data).hexdigest() != self.digests.get(name):
            raise HeartsError(f"{self.folder / name} is damaged or from another checkpoint: its checksum differs.")
        try:
            return {plain_name(key): tensor for key, tensor in parse(data).items()}
        except (SafetensorError, KeyError) as error:
            raise HeartsError(f"{self.folder / name} is damaged: {error}") from error

    def policy(self, trust: bool = False) -> "Policy":
        """The network with its weights, as a torch module."""
        return self.playable(trust).as_module()

    def playable(self, trust: bool = False) -> "StoredPolicy | Policy":
        """The same, without torch where that is possible. A user's own network imports code, so that takes `trust`."""
        if self.network.plugins and not trust:
            raise HeartsError(
                f"{self.folder} uses {' and '.join(map(brief, self.network.plugins))}, and loading it would run that "
                f"code. If you trust it, name the agent {self.folder}:trust=true."
            )
        warn_of_changes(self.modules, self.folder)
        if has_compiled_form(self.network):
            arrays = {
                name: array.astype(np.float32) for name, array in self._read(POLICY, safetensors.numpy.load).items()
            }
            stored = StoredPolicy(self.network, self.rules, arrays)
            self._check(arrays, stored.shapes(), lambda name: np.isfinite(arrays[name]).all())
            return stored
        import torch

        from hearts_agents.neural.network import Policy, load_weights, weights_of

        weights = self.tensors(POLICY)
        # The meta device allocates nothing, so a description cannot ask for more than the file holds. A user's network
        # is trusted, and may need real tensors to build.
        is_own = is_plugin(self.network.name)
        with torch.random.fork_rng(devices=[]), torch.device("cpu" if is_own else "meta"):
            policy = Policy(self.network, self.rules)
        buffers = {plain_name(name) for name, _ in policy.named_buffers()}  # such as a mask of infinities
        shapes = {name: tensor.shape for name, tensor in weights_of(policy).items()}
        self._check(weights, shapes, lambda name: name in buffers or weights[name].isfinite().all())
        load_weights(policy if is_own else policy.to_empty(device="cpu"), weights)
        return policy.eval()

    def _check(self, weights: Mapping[str, Any], shapes: Mapping[str, Any], is_finite: Callable[[str], Any]) -> None:
        for name in sorted(shapes.keys() | weights.keys()):
            if name not in weights or weights[name].shape != shapes.get(name):
                raise HeartsError(f"{self.folder}: the weights {name!r} do not fit the network in {DESCRIPTION}.")
            if not is_finite(name):
                raise HeartsError(f"{self.folder}: the weights {name!r} are not finite.")


def save_checkpoint(
    folder: Path,
    policy: "Policy",
    rules: Rules,
    training: Mapping[str, Any],
    more_tensors: Mapping[str, Mapping[str, "Tensor"]] | None = None,
    modules: Mapping[str, str] | None = None,
) -> None:
    """Write a new checkpoint folder, whole or not at all."""
    import safetensors.torch

    from hearts_agents.neural.network import weights_of

    files = {
        name: safetensors.torch.save(
            {key: tensor.detach().cpu().contiguous().clone() for key, tensor in tensors.items()}
        )
        for name, tensors in {POLICY: weights_of(policy), **(more_tensors or {})}.items()
    }
    description = {
        "format": FORMAT,
        "version": VERSION,
        "rules": rules.to_dict(),
        "encoding": {"name": policy.spec.observation, "version": observations.VERSION},
        "network": {key: storable(getattr(policy.spec, key)) for key in _NETWORK_KEYS},
        "training": training,
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
    } | ({"modules": dict(modules)} if modules else {})
    with atomically(folder) as partial:
        partial.mkdir(parents=True)
        for name, data in (files | {DESCRIPTION: (json.dumps(description, indent=2) + "\n").encode()}).items():
            (partial / name).write_bytes(data)


def run_checkpoints(run: Path) -> list[Path]:
    """A run's checkpoint folders, oldest first."""
    found = [folder for folder in (run / CHECKPOINTS).glob("*") if folder.name.isdecimal()]
    return sorted(found, key=lambda folder: int(folder.name))


def set_members(path: Path) -> list[Checkpoint]:
    """The checkpoints of a set of networks; none if `path` is no such set."""
    if (path / DESCRIPTION).exists() or (path / CHECKPOINTS).exists():
        return []
    found = [description.parent for description in (path / NETWORKS).glob(f"[!.]*/{DESCRIPTION}")]
    if (path / _SHARED).is_file():
        found += [path / line for line in read_text(path / _SHARED, MAX_DESCRIPTION_LENGTH).split()]
    return [_opened(folder) for folder in sorted(found, key=lambda folder: folder.name)]


def nearest_checkpoint(checkpoints: Sequence[Checkpoint], rules: Rules) -> Checkpoint:
    """The best fit, with the differences in the order of what they cost: see "Other tables" in docs/methods.md."""

    def distance(checkpoint: Checkpoint) -> tuple[int, ...]:
        changed, aims = unfamiliar_rules(checkpoint.rules, rules), unfamiliar_aims(checkpoint.rules, rules)
        first_trick = "points_on_first_trick" in changed
        return "players" in changed, "jack_bonus" in changed, len(aims), first_trick, len(changed)

    return min(checkpoints, key=distance)


def open_checkpoint(path: Path, rules: Rules | None = None) -> Checkpoint:
    """Read the description of a checkpoint, given its folder, a file in it, or a run (for its newest).

    From a set of networks it takes the nearest to `rules`, by default the standard ones.
    """
    if members := set_members(path):
        return nearest_checkpoint(members, rules or Rules())
    if path.name in (DESCRIPTION, POLICY):
        path = path.parent
    if not (path / DESCRIPTION).exists():
        if not (in_run := run_checkpoints(path)):
            raise HeartsError(f"{path} is neither a checkpoint (it has no {DESCRIPTION}) nor a run that has one.")
        path = in_run[-1]
    return _opened(path)


def _opened(path: Path) -> Checkpoint:
    text = read_text(path / DESCRIPTION, MAX_DESCRIPTION_LENGTH)
    try:
        return _described(path, json.loads(text))
    except HeartsError as error:
        raise HeartsError(f"{path / DESCRIPTION}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise HeartsError(f"{path / DESCRIPTION} is damaged: it is not valid JSON ({error}).") from None


def _described(folder: Path, description: Any) -> Checkpoint:
    if not isinstance(description, dict) or description.get("format") != FORMAT:
        raise HeartsError("this is not a Hearts checkpoint.")
    if description.get("version") != VERSION:
        raise HeartsError(
            f"the format version is {brief(description.get('version'))}, and this release reads version {VERSION}. "
            "Upgrade hearts-env."
        )
    # Keys that a user has added are left alone.
    parts = _Description(**{key.name: description[key.name] for key in fields(_Description) if key.name in description})
    if sorted(parts.network) != sorted(_NETWORK_KEYS):
        raise HeartsError(f"'network' must have exactly the keys {', '.join(_NETWORK_KEYS)}.")
    rules = as_rules(parts.rules)
    network = NetworkSpec(**restored(parts.network), observation=_EncodingKey(**parts.encoding).name)
    if rules.players != network.players:
        raise HeartsError(f"its rules are for {rules.players} players, but its network is for {network.players}.")
    return Checkpoint(folder, rules, network, parts.training, parts.sha256, parts.modules)
