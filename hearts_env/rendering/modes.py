"""The choice between render modes."""

import warnings

import numpy as np
from numpy.typing import NDArray

from hearts_env.errors import one_of
from hearts_env.rendering.text import ShownGame, as_text

RENDER_MODES = ("ansi", "human", "rgb_array")


class Renderer:
    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)

    def __call__(self, game: ShownGame) -> str | NDArray[np.uint8] | None:
        if self.mode == "rgb_array":
            from hearts_env.rendering.picture import as_image

            return np.array(as_image(game))
        if self.mode == "ansi":
            return as_text(game)
        if self.mode == "human":
            print(as_text(game), end="\n\n")
        else:
            warnings.warn("render() shows nothing without a render_mode.", stacklevel=3)
        return None
