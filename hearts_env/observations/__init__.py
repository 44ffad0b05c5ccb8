"""The built-in observation layouts, and the kernels that write them. docs/env.md gives the layouts."""

from hearts_env.observations.writers import ENCODINGS, VERSION

__all__ = ["ENCODINGS", "VERSION"]
