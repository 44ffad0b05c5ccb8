"""The kernels that write the built-in observations. docs/reference/observations.md gives the layouts."""

from hearts_env.observations.writers import ENCODINGS, VERSION

__all__ = ["ENCODINGS", "VERSION"]
