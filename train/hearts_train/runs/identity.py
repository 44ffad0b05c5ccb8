"""Which run this is: its settings, and the contents of what they name. Resuming, sweeps and comparisons all ask it."""

import contextlib
import hashlib
import inspect
import json
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hearts_agents.importing import module_digests
from hearts_agents.loading import BOTS, checkpoint_path, refuse_outside, split_name, versioned_name
from hearts_agents.neural.checkpoint import POLICY, open_checkpoint, set_members
from hearts_env.errors import HeartsError
from hearts_env.files import read_text
from hearts_env.rules import as_rules
from hearts_train.config.files import MAX_CONFIG_LENGTH
from hearts_train.config.groups import LoggingSettings, keys_of
from hearts_train.config.settings import BUDGET_KEYS, Config
from hearts_train.runs.checkpoints import newest
from hearts_train.runs.folder import RECIPE, saved_config

CONTENTS = "contents.json"
NAMING_KEYS = ("init", "teacher", "league_agents")
LOGGING_KEYS = keys_of(LoggingSettings)
# What --resume may change: none of it alters what has been learnt so far.
_FREE_ON_RESUME = {*BUDGET_KEYS, "device", "threads", *LOGGING_KEYS} - {"milestones"}
_THEN = " then "  # joins the values of something that changed while the run went on
Contents = dict[str, str]


def names_in(config: Config, key: str) -> list[str]:
    value = None if key in config.unused else getattr(config, key)
    return [value] if isinstance(value, str) else list(value or ())


def contents_of(config: Config, run: Path, ranks: int = 1) -> Contents:
    """Checksums of what the config names. This imports nothing, so it is safe for a run that is not trusted."""
    named = {key: names for key in NAMING_KEYS if (names := names_in(config, key))}
    code = [*config.plugins, *(split_name(name)[0] for names in named.values() for name in names)]
    return (
        {key: ", ".join(_agent_contents(name, run) for name in names) for key, names in named.items()}
        | {f"source of {module}": digest[:12] for module, digest in module_digests(code).items()}
        | {f"source of {name}": digest for name in code if (digest := _digest_in_main(name))}
        | {"ranks": str(ranks), "budget": f"{config.hands} hands" if config.hands else f"{config.minutes:g} minutes"}
    )


def _agent_contents(name: str, run: Path) -> str:
    """Its weights' checksum, and how it plays them. An earlier stage of the run's recipe goes by its name."""
    bare, options = split_name(name)
    source = bare.removesuffix("+search")
    folder, sibling = None if source in BOTS else checkpoint_path(source), run.parent / Path(source).name
    how = bare.removeprefix(source) + "".join(f" {key}={value}" for key, value in options.items() if key != "trust")
    if (run.parent / RECIPE).is_file() and sibling.is_dir() and (folder is None or folder.samefile(sibling)):
        return f"stage {sibling.name}{how}"
    with contextlib.suppress(HeartsError):
        if folder is not None and folder.suffix == ".onnx":
            return hashlib.sha256(folder.read_bytes()).hexdigest()[:12] + how
        if folder is not None:
            digests = [each.digests.get(POLICY, "") for each in set_members(folder) or [open_checkpoint(folder)]]
            return hashlib.sha256("".join(digests).encode()).hexdigest()[:12] + how
    return versioned_name(name)


def _digest_in_main(plugin: str) -> str | None:
    """A script holds much else, so only the plug-in's own lines count."""
    module, _, name = plugin.partition(":")
    with contextlib.suppress(OSError, TypeError, KeyError):
        if module == "__main__":
            return hashlib.sha256(inspect.getsource(vars(sys.modules[module])[name]).encode()).hexdigest()[:12]
    return None


def saved_contents(run: Path) -> Contents:
    if not (run / CONTENTS).is_file():  # a run of version 1 noted only its plug-ins' modules
        modules = checkpoint.modules if (checkpoint := newest(run)[0]) else {}
        return contents_of(saved_config(run), run) | {f"source of {name}": sha[:12] for name, sha in modules.items()}
    try:
        return {key: str(value) for key, value in json.loads(read_text(run / CONTENTS, MAX_CONFIG_LENGTH)).items()}
    except (ValueError, AttributeError, RecursionError) as error:
        raise HeartsError(f"{run / CONTENTS} is damaged ({error}). Move it out of the run.") from None


def flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """With dotted keys in place of sections, and the rules by name."""
    found: dict[str, Any] = {}
    for key, value in settings.items():
        shown = as_rules(value).describe() if key == "rules" and "options" not in prefix else value
        found |= flat(shown, f"{prefix}{key}.") if isinstance(shown, dict) else {f"{prefix}{key}": shown}
    return found


def identity(config: Config, contents: Contents) -> dict[str, str]:
    """Equal for two runs if and only if they are trained in the same way."""
    settings = {key: value for key, value in config.to_dict().items() if key not in [*config.unused, *LOGGING_KEYS]}
    return {key: repr(value) for key, value in flat(settings).items()} | contents


def resumed(run: Path, wanted: Config, ranks: int = 1) -> tuple[Config, Contents]:
    """The run's own settings and contents, with what `wanted` may change in them."""
    saved, before, (checkpoint, progress, _) = saved_config(run), saved_contents(run), newest(run)
    changes = {key: value for key, value in wanted.given.items() if key not in wanted.excused & wanted.unused.keys()}
    if saved.init and "network_options" in changes:
        changes["network_options"] = saved.network_options | changes["network_options"]
    asked = saved.updated(changes)
    now = contents_of(asked, run, ranks) | ({"init": before["init"]} if checkpoint and "init" in before else {})
    for key in sorted(changes.keys() - _FREE_ON_RESUME):
        theirs, ours = getattr(saved, key), getattr(asked, key)
        renamed = key in before and contents_of(asked, run).get(key) == before[key].rpartition(_THEN)[2]
        if theirs != ours and not renamed:
            raise HeartsError(
                f"Cannot resume {run} with another {key}: the run has {theirs!r}, not {ours!r}. "
                f"To go on with new settings, start a new run with --init {run}."
            )
    if (asked.minutes, asked.hands) != (saved.minutes, saved.hands) and progress.share_of(asked) >= 1:
        spent = f"{progress.hands:,} hands in {progress.seconds / 60:.3g} minutes"
        raise HeartsError(f"Cannot resume {run} with a budget of {now['budget']}: it has already played {spent}.")
    for key in {*NAMING_KEYS, "eval_opponents"} - (wanted.given.keys() - wanted.excused):
        for name in names_in(asked, key):
            refuse_outside(name, f"The run {run}", f"If you trust it, give {key} again, with --set or in a config.")
    contents = before | now
    for key, old in before.items() if checkpoint else ():
        changed = contents[key] not in (old, old.rpartition(_THEN)[2]) and progress.share_of(asked) < 1
        contents[key] = old + _THEN + contents[key] if changed else old
        if changed and key not in ("ranks", "budget"):
            warnings.warn(f"The {key} has changed since {run} began. It now counts as a run of both.", stacklevel=2)
    return Config.stored(saved.given | {key: getattr(asked, key) for key in {*BUDGET_KEYS, *changes}}, True), contents
