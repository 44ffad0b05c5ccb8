"""The pages: the card table (`play`) and the `review`, over shared cards and styles."""

from pathlib import Path

SHARED_ASSETS = Path(__file__).parent
