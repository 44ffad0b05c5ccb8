"""One run: how it starts, which run it is, and what it keeps on disk."""
