"""The pages: the card table (`play`), `advice` at a real table and the `review`, over shared cards and styles."""

from pathlib import Path

SHARED_ASSETS = Path(__file__).parent
