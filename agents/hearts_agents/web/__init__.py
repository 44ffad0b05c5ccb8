"""The look of a card, shared by the review page and the card table."""

from pathlib import Path

SHARED_ASSETS = Path(__file__).parent
