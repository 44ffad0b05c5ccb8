"""Features as the tensors that a torch network takes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hearts_agents.neural.features import Features

Arrays = Mapping[str, NDArray[Any]]
_ALIGNMENT = 8
_SHAPE_BITS = 5  # that a padded length keeps, so padding adds at most a sixteenth


class Inputs(NamedTuple):
    """What a network's `forward` gets: `n` decisions, and all their `m` legal cards in one list."""

    context: Tensor
    """float32 [n, context_features]: the features of each position. For "tokens" it is int64."""
    scores: Tensor
    """float32 [n, score features]: the game's scores. Ignore it if the network was built with 0 score_features."""
    cards: Tensor
    """float32 [m, card_features]: the features of each legal card."""
    decision: Tensor
    """int64 [m]: the decision, from 0 to n - 1, that each legal card belongs to."""
    card: Tensor
    """int64 [m]: its number, from 0 to 51."""


def may_trim(padded: Tensor) -> bool:
    """Whether to cut a batch to its longest row. A GPU would wait for that length, and an export cannot know it."""
    return padded.is_cpu and not torch.compiler.is_compiling()


def arrays_of(features: Features) -> dict[str, NDArray[Any]]:
    """For `on_device`. The bits stay packed until they are there."""
    decision, card = features.listed_cards()
    arrays = {"context": features.context, "cards": features.cards.reshape(-1, 1), "decision": decision, "card": card}
    return arrays | ({} if features.plays is None else {"plays": features.plays})


def with_few_shapes(arrays: Arrays) -> dict[str, NDArray[Any]]:
    """Padded with rows to ignore. Torch compiles a bfloat16 product for each new shape, which costs a millisecond."""
    padded = {}
    for name, array in arrays.items():
        step = 1 << max(0, len(array).bit_length() - _SHAPE_BITS)
        padded[name] = np.concatenate([array, array[-1:].repeat(step - len(array) % step, 0)])
    padded["decision"][len(arrays["decision"]) :] = len(arrays["context"])
    return padded


def inputs_from(tensors: Mapping[str, Tensor], sizes: tuple[int, int, int]) -> Inputs:
    context = tensors["context"]
    if not context.is_floating_point():
        context = context.long() if context.dtype == torch.int16 else unpacked(context, sum(sizes[:2]))
    context, scores = context.split([*sizes[:2]], 1)
    return Inputs(context, scores, unpacked(tensors["cards"], sizes[2]), tensors["decision"], tensors["card"])


def unpacked(words: Tensor, size: int) -> Tensor:
    """The first `size` bits of each row of words, as floats."""
    if words.is_cpu:
        bits = np.unpackbits(words.numpy().view(np.uint8), axis=1, count=size, bitorder="little")
        return torch.from_numpy(bits.astype(np.float32))
    return unpacked_in_torch(words, size)


def unpacked_in_torch(words: Tensor, size: int) -> Tensor:
    """Slower than NumPy on the CPU."""
    return (words[:, :, None] >> torch.arange(64, device=words.device) & 1).flatten(1)[:, :size].float()


def on_device(batches: Sequence[Arrays], device: torch.device) -> list[dict[str, Tensor]]:
    """The same arrays as tensors. A GPU gets them all in one copy."""
    tensors = [
        {name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in batch.items()} for batch in batches
    ]
    return tensors if device.type == "cpu" else copied_together(tensors, device)


def copied_together(batches: list[dict[str, Tensor]], device: torch.device) -> list[dict[str, Tensor]]:
    listed = [tensor for batch in batches for tensor in batch.values()]
    spans = [-(-tensor.nbytes // _ALIGNMENT) * _ALIGNMENT for tensor in listed]
    block = torch.empty(sum(spans), dtype=torch.uint8, pin_memory=device.type == "cuda")

    def laid_out(bytes_of: Tensor) -> list[Tensor]:
        parts = zip(bytes_of.split(spans), listed, strict=True)
        return [part[: tensor.nbytes].view(tensor.dtype).view(tensor.shape) for part, tensor in parts]

    for place, tensor in zip(laid_out(block), listed, strict=True):
        place.copy_(tensor)
    copies = iter(laid_out(block.to(device, non_blocking=device.type == "cuda")))
    return [{name: next(copies) for name in batch} for batch in batches]
