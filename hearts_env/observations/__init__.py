"""Observation encodings: four built in, or a function of the user's. docs/env.md gives the layouts."""

from hearts_env.observations.encoding import ENCODINGS, VERSION, Encoder, Encoding

__all__ = ["ENCODINGS", "VERSION", "Encoder", "Encoding"]
