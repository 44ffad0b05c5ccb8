"""A file from `hearts export` as an agent. It needs onnxruntime, but neither torch nor the network's source."""

import functools
import hashlib
import json
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import AgentError, BatchedAgent, Cards, Probabilities
from hearts_agents.importing import import_named, is_plugin
from hearts_agents.neural.agent import tempered
from hearts_agents.neural.playable import aims_warning
from hearts_agents.neural.sampling import pick_cards
from hearts_env import observations
from hearts_env.cards import CARDS
from hearts_env.encoding import Encoding
from hearts_env.errors import HeartsError, brief, real_number, switch
from hearts_env.rules import Rules, as_rules
from hearts_env.view_batch import ViewBatch

_ROWS_AT_ONCE = 256  # an exported network scores all 52 cards of a row, which takes memory
_MAX_BYTES = 2**31  # of any protocol buffer
HIDDEN_SCORES = "always 0"  # a model's note on `scores`, if its observation holds them and it has met no others


def model_inputs(views: ViewBatch, encoding: Encoding, with_tokens: bool) -> dict[str, NDArray[Any]]:
    """A network that reads the plays beside its observation finds them in the tokens."""
    inputs = {"observation": encoding(views), "action_mask": views.legal.view(np.int8)}
    return inputs | ({"tokens": views.encode("tokens")} if with_tokens else {})


class OnnxAgent(BatchedAgent):
    """Plays the model's best card, or samples at a `temperature`. A user's observation is code, and needs `trust`."""

    rowwise = False  # nothing says that the graph keeps the rows of a batch apart

    def __init__(
        self,
        path: str | os.PathLike[str],
        seed: int | None = None,
        noise: float = 0.0,
        temperature: float = 0.0,
        trust: bool = False,
    ) -> None:
        super().__init__(seed, noise)
        self.name = self._file = os.fspath(path)
        self.temperature = real_number("temperature", temperature, 0, 100)
        self._model = _read(Path(path))
        self.checksum = hashlib.sha256(self._model).hexdigest()
        session = _session(self._model, self._file)
        self.rules, observation = _described(session, self.name)
        self._with_tokens = any(each.name == "tokens" for each in session.get_inputs())
        self._hides_scores = session.get_modelmeta().custom_metadata_map.get("scores") == HIDDEN_SCORES
        if is_plugin(observation) and not switch("trust", trust):
            raise HeartsError(
                f"{self.name} reads the observation {brief(observation)}, and playing it would run that code. "
                f"If you trust it, write {self.name}:trust=true"
            )
        self._observation = import_named(observation) if is_plugin(observation) else observation
        self._encodings = {self.rules: Encoding(self._observation, self.rules)}

    def check_rules(self, rules: Rules) -> None:
        if rules not in self._encodings:
            if warning := self.rules_warning(rules):
                warnings.warn(warning, stacklevel=2)
            self._encodings[rules] = Encoding(self._observation, rules)

    def rules_warning(self, rules: Rules) -> str | None:
        if rules.players != self.rules.players:
            raise HeartsError(f"{self.name} is for {self.rules.players} players and cannot play with {rules.players}.")
        return aims_warning(self.name, self.rules, rules)

    def logits(self, views: ViewBatch) -> NDArray[np.float32]:
        """[n, 52], and minus infinity for illegal cards."""
        self.check_rules(views.rules)
        logits, legal = np.empty((len(views), CARDS), np.float32), views.legal
        seen = views.with_scores([0] * views.rules.players) if self._hides_scores else views
        for rows in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(views), _ROWS_AT_ONCE)):
            inputs = model_inputs(seen[rows], self._encodings[views.rules], self._with_tokens)
            try:
                logits[rows] = _session(self._model, self._file).run(["logits"], inputs)[0]
            except Exception as error:
                raise AgentError(f"{self.name} does not take the inputs that `hearts export` gives: {error}") from None
        logits[~legal] = -np.inf
        for row in np.flatnonzero(~np.isfinite(logits.max(1)) & legal.any(1)).tolist():
            position = views[row].describe(rules=False)
            raise AgentError(f"The network of agent {self.name} gave logits that are NaN or infinite.\n{position}")
        return logits

    def _choose_cards(self, views: ViewBatch) -> Cards:
        self.check_rules(views.rules)
        cards, rows = views.legal.argmax(1), np.flatnonzero(~views.forced)
        choices = views[rows]
        cards[rows] = pick_cards(self.logits(choices), choices.legal, self.temperature, self._stream)
        return cards

    def _shares(self, views: ViewBatch) -> Probabilities:
        return tempered(self.logits(views), self.temperature or 1.0)


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise HeartsError(f"There is no file {path}.")
    if path.stat().st_size > _MAX_BYTES:
        raise HeartsError(f"{path} is larger than 2 GiB, which no ONNX file is.")
    try:
        return path.read_bytes()
    except OSError as error:
        raise HeartsError(f"Cannot read {path}: {error.strerror}.") from error


@functools.lru_cache(8)  # a session cannot be pickled, so the agent holds only the bytes
def _session(model: bytes, name: str) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise HeartsError(f"Playing {name} needs onnxruntime: pip install onnxruntime") from error

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # an evaluation has a process on each core
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common class
        raise HeartsError(f"{name} is damaged, or is no ONNX model: {error}") from None


def _described(session: Any, name: str) -> tuple[Rules, str]:
    """The rules and the observation that `hearts export` noted."""
    notes = session.get_modelmeta().custom_metadata_map
    try:
        rules, (observation, version) = as_rules(json.loads(notes["rules"])), notes["encoding"].split(", version ")
    except (KeyError, ValueError, RecursionError):
        raise HeartsError(f"{name} is not from `hearts export`: it names no rules and observation.") from None
    if version != str(observations.VERSION):
        raise HeartsError(
            f"{name} reads observations of version {brief(version)}, and this release has {observations.VERSION}."
        )
    return rules, observation
