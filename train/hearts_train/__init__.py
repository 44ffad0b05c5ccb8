"""Training for Hearts agents. Names load on first use, so that `hearts --help` does not wait for torch."""

import os

import lazy_loader

# OpenMP's threads spin while they wait, which starves one another on a busy machine. Torch reads these as it loads.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    os.environ.setdefault("KMP_BLOCKTIME", "0")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
