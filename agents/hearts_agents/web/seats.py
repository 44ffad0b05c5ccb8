"""What the pages call the seats."""

from collections.abc import Sequence

# Clockwise from seat 0, by the number of players.
COMPASS = {
    3: ("South", "West", "East"),
    4: ("South", "West", "North", "East"),
    5: ("South", "West", "Northwest", "Northeast", "East"),
}


def distinct_names(players: Sequence[str]) -> list[str]:
    """The players' own names. If two are the same, all are told apart by the compass, as in "West (duck)"."""
    if len(set(players)) == len(players) and all(map(str.strip, players)):
        return list(players)
    return [f"{place} ({name})".removesuffix(" ()") for place, name in zip(COMPASS[len(players)], players, strict=True)]
