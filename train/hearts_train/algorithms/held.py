"""Saving all that a plug-in holds beside its weights, as tensors and JSON and never as a pickle.

A resumed run builds the plug-in again. So this notes every object that can be reached from it once it is built, and
saves what has changed in them since. Hooks, lambdas and other code that was there from the start need no saving.
"""

import contextlib
import enum
import functools
import io
import json
import random
import re
import sys
import types
from collections.abc import Iterable, Iterator, Mapping, MutableSequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hearts_agents.neural.network import Policy
from hearts_env.errors import HeartsError

_SCALARS = type(None), bool, int, float, str
_GENERATORS = np.random.BitGenerator, np.random.RandomState, random.Random, torch.Generator
# Modules whose objects hold nothing that comes back to the training.
_OUTPUTS = re.compile(r"logging|threading|torch\._(?!C$)|torch\.utils\.tensorboard|tensorboard|tqdm|wandb")
# All that loading will call to make an object.
_BUILDERS = re.compile(
    r"builtins:(set|frozenset|complex|range|slice|bytearray)|copyreg:__newobj__|itertools:count|random:Random"
    r"|(collections|datetime|fractions|pathlib[\w.]*|numpy\.random[\w.]*):\w+|torch(\._C)?:(Size|device|Generator)"
    r"|types:SimpleNamespace|hearts_agents\.neural\.compiled:CompiledNetwork"
)


class HeldState:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.names: dict[int, str] = {}
        self.objects: dict[str, Any] = {}
        self._noted: dict[str, tuple[dict[str, Any], list[Any]]] = {}  # each object's attributes and items

    def note(self, root: nn.Module, apart: Iterable[object]) -> None:
        """Remember the objects that can be reached now, except through those in `apart`."""
        closed, pending = set(map(id, [*apart, self])), list[tuple[str, Any]]([("self", root)])
        for name, value in pending:
            if type(value) in _SCALARS or id(value) in self.names:
                continue
            self.names[id(value)], self.objects[name] = name, value
            if id(value) in closed or _is_code_or_output(value):
                continue
            if isinstance(value, Iterator):  # such as a generator, or a file that is being read
                raise _cannot_save(name, value)
            self._noted[name] = attributes, items = _attributes(value), _items(value)
            pending += [(f"{name}.{key}", part) for key, part in attributes.items()]
            pending += [] if isinstance(value, set | frozenset) else _named(name, value, items)

    def changes(self) -> dict[str, Tensor]:
        if not self._noted:
            return {}
        writer, root, changes = _Writer(self.names), self.objects["self"], []
        weights = set(map(id, root.state_dict(keep_vars=True).values()))
        for name, (old_attributes, old_items) in self._noted.items():
            value, change = self.objects[name], dict[str, Any]()
            attributes, items = _attributes(value), _items(value)
            new = {key: part for key, part in attributes.items() if not _same(part, old_attributes.get(key, ...))}
            change["set"] = {key: writer.write(part, f"{name}.{key}") for key, part in new.items()}
            change["delete"] = sorted(old_attributes.keys() - attributes.keys())
            if len(items) != len(old_items) or not all(map(_same, items, old_items)):
                change["items"] = [[writer.write(item, at) for at, item in _named(name, value, items)]]
            if isinstance(value, Tensor | np.ndarray) and id(value) not in weights:
                change["content"] = writer.copy(value, name)
            elif isinstance(value, _GENERATORS):
                change["content"] = writer.write(value.__reduce__()[2], name)
            changes += [(name, change)] * any(change.values())
        return writer.tensors | {"json": _as_tensor(json.dumps([self.device.type, changes]).encode())}

    def apply(self, tensors: Mapping[str, Tensor]) -> None:
        if not tensors:
            return
        reader = _Reader(self.objects, tensors, self.device)
        saved_on, changes = json.loads(tensors["json"].numpy().tobytes())
        for name, change in changes:
            value = self.objects[name]
            for key, part in change["set"].items():
                _set(value, key, reader.read(part))
            for key in change["delete"]:
                delattr(value, key)
            for items in change.get("items", ()):
                _replace_items(value, list(map(reader.read, items)))
            if "content" in change:
                _replace_content(value, reader.read(change["content"]))
        for value in [*self.objects.values(), *reader.made] * (saved_on != self.device.type):
            if isinstance(value, torch.optim.Optimizer):
                value.load_state_dict(value.state_dict())  # which moves its state to the parameters


class _Writer:
    """Writes a value as a scalar, or as a list that starts with its kind."""

    def __init__(self, noted: Mapping[int, str]) -> None:
        self.noted, self.tensors, self._made = noted, dict[str, Tensor](), dict[int, tuple[int, object]]()

    def write(self, value: Any, name: str) -> Any:
        if type(value) in _SCALARS:
            return value
        if id(value) in self.noted:
            return ["noted", self.noted[id(value)]]
        if id(value) in self._made:
            return ["again", self._made[id(value)][0]]
        if type(value) is tuple:
            return ["tuple", *(self.write(item, at) for at, item in _named(name, value, list(value)))]
        if isinstance(value, Tensor | np.ndarray | np.generic | bytes):
            return self.copy(value, name)
        if (known_as := _name_of(value)) is not None:
            return ["named", known_as]
        try:
            build, arguments, state, items, entries = [*value.__reduce_ex__(4), None, None, None][:5]
        except Exception:
            raise _cannot_save(name, value) from None
        if not _BUILDERS.fullmatch(_name_of(build) or ""):
            raise _cannot_save(name, value)
        made = ["object", self.write(build, name), self.write(arguments, name)]
        self._made[id(value)] = len(self._made), value
        parts = _named(name, value, [part for entry in entries for part in entry] if entries else list(items or ()))
        return [*made, [self.write(item, at) for at, item in parts], self.write(state, name)]

    def copy(self, value: Any, name: str) -> Any:
        key, self._made[id(value)] = str(len(self.tensors)), (len(self._made), value)
        try:
            if isinstance(value, Tensor):
                self.tensors[key] = value.detach().cpu().contiguous()
                learns, is_parameter = value.is_leaf and value.requires_grad, type(value) is nn.Parameter
                return ["tensor", key, value.is_cpu, learns, is_parameter, learns and self.write(value.grad, name)]
            np.save(file := io.BytesIO(), np.void(value) if type(value) is bytes else value, allow_pickle=False)
        except (ValueError, RuntimeError):
            raise _cannot_save(name, value) from None
        self.tensors[key] = _as_tensor(file.getvalue())
        return ["array" if isinstance(value, np.ndarray) else "bytes" if type(value) is bytes else "number", key]


class _Reader:
    def __init__(self, noted: Mapping[str, Any], tensors: Mapping[str, Tensor], device: torch.device) -> None:
        self.noted, self.tensors, self.device, self.made = noted, tensors, device, list[Any]()

    def read(self, written: Any) -> Any:
        match written:
            case ["noted", name]:
                return self.noted[name]
            case ["again", place]:
                return self.made[place]
            case ["tuple", *items]:
                return tuple(map(self.read, items))
            case ["named", name]:
                return _find(name)
            case ["tensor", key, on_cpu, learns, is_parameter, gradient]:
                tensor = self.tensors[key].to("cpu" if on_cpu else self.device, copy=True)
                self.made.append(
                    tensor := nn.Parameter(tensor, learns) if is_parameter else tensor.requires_grad_(learns)
                )
                tensor.grad = self.read(gradient) if learns else None
                return tensor
            case ["array" | "bytes" | "number" as kind, key]:
                array = np.load(io.BytesIO(self.tensors[key].numpy().tobytes()))
                self.made.append(array if kind == "array" else array.tobytes() if kind == "bytes" else array[()])
            case ["object", build, arguments, items, state]:
                if not _BUILDERS.fullmatch(_name_of(build := self.read(build)) or ""):
                    raise ValueError(f"it asks to call {build!r}")
                self.made.append(value := build(*self.read(arguments)))
                if items:
                    _replace_items(value, list(map(self.read, items)))
                if (state := self.read(state)) is not None:
                    _replace_content(value, state)
                return value
            case _:
                return written
        return self.made[-1]


def _is_code_or_output(value: object) -> bool:
    if isinstance(value, types.FunctionType):  # the closures of a user's functions may hold state
        return str(value.__globals__.get("__name__")).partition(".")[0] in ("torch", "numba", "contextlib")
    if isinstance(value, io.IOBase):
        return value.closed or not value.readable()
    is_output = not isinstance(value, nn.Module) and bool(_OUTPUTS.match(type(value).__module__))
    return is_output or isinstance(value, type | types.ModuleType | enum.Enum) or hasattr(value, "py_func")


def _attributes(value: Any) -> dict[str, Any]:
    match value:
        case types.FunctionType():
            return dict(zip(value.__code__.co_freevars, value.__closure__ or (), strict=True))
        case types.CellType():
            with contextlib.suppress(ValueError):  # it is empty
                return {"cell_contents": value.cell_contents}
        case types.MethodType() | types.BuiltinMethodType():
            return {"__self__": value.__self__}
        case functools.partial():
            return {"func": value.func, "args": value.args, "keywords": value.keywords}
        case np.random.Generator():
            return {"bit_generator": value.bit_generator}
        case Tensor():
            return {"grad": value.grad} if value.is_leaf else {}
    state: Any = object.__getstate__(value)
    attributes = {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else dict(state or {})
    # A policy's compiled copy is a cache, and a scheduler wraps its optimiser's `step` only to warn of misuse.
    ignored = (
        {"step"} if isinstance(value, torch.optim.Optimizer) else {"_compiled"} if isinstance(value, Policy) else ()
    )
    return {key: part for key, part in attributes.items() if key not in ignored}


def _items(value: Any) -> list[Any]:
    """For a dict, its keys and values in turn."""
    if isinstance(value, dict):
        return [part for entry in value.items() for part in entry]
    return list(value) if isinstance(value, MutableSequence | tuple | set | frozenset) else []


def _named(name: str, container: object, items: list[Any]) -> list[tuple[str, Any]]:
    """Each item with the way to it, which is the same in every process."""
    keys = [None, *items] if isinstance(container, dict) else []
    return [
        (f"{name}[{keys[place]!r}]" if keys and place % 2 and type(keys[place]) is str else f"{name}[{place}]", item)
        for place, item in enumerate(items)
    ]


def _same(first: object, second: object) -> bool:
    return first is second or (type(first) is type(second) and type(first) in _SCALARS and first == second)


def _set(value: Any, key: str, part: Any) -> None:
    if hasattr(value, "__dict__") and not isinstance(value, Tensor) and not hasattr(type(value), key):
        vars(value)[key] = part
    else:
        object.__setattr__(value, key, part)


def _replace_items(value: Any, items: list[Any]) -> None:
    while value:
        value.popitem() if isinstance(value, dict) else value.pop()
    if isinstance(value, dict):
        for key, item in zip(items[::2], items[1::2], strict=True):
            value[key] = item
    else:
        value.update(items) if isinstance(value, set) else value.extend(items)


def _replace_content(value: Any, content: Any) -> None:
    if isinstance(value, Tensor):
        if value.shape != content.shape:
            value.data = content.detach()
        elif not torch.equal(value.cpu(), content.cpu()):
            value.detach().copy_(content.detach())
    elif isinstance(value, np.ndarray):
        if value.flags.writeable:
            value[...] = content
    elif hasattr(value, "__setstate__"):
        value.__setstate__(content)
    else:
        for attributes in content if isinstance(content, tuple) else [content]:
            for key, part in (attributes or {}).items():
                _set(value, key, part)


def _name_of(value: Any) -> str | None:
    """Of a class, function or constant that a module holds."""
    if isinstance(value, enum.Enum):
        return f"{_name_of(type(value))}.{value.name}"
    is_dtype = isinstance(value, torch.dtype)
    name = str(value).replace(".", ":") if is_dtype else None
    with contextlib.suppress(AttributeError, KeyError):
        name = name or f"{value.__module__}:{value.__qualname__}"
        return name if _find(name) is value else None
    return None


def _find(name: str) -> Any:
    module, _, path = name.partition(":")
    return functools.reduce(getattr, path.split("."), sys.modules[module])


def _as_tensor(data: bytes) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def _cannot_save(name: str, value: object) -> HeartsError:
    name = re.sub(r"\._(?:modules|parameters|buffers)\['(\w+)'\]", r".\1", name)
    return HeartsError(
        f"{name}, a {type(value).__name__}, cannot be saved, so the run could not be resumed. Keep its state in "
        "numbers, arrays, tensors, containers or plain objects, and make functions in the constructor."
    )
