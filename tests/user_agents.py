"""Agents as a user would write them, for tests that load them by name."""

import asyncio
import random


class Lowest:
    def __init__(self, seed=None):
        pass

    def act(self, view):
        return min(view.legal)


class Dice:
    def __init__(self, seed=None, chatty=False):
        self.rng, self.chatty = random.Random(seed), chatty

    def act(self, view):
        if self.chatty:
            print("thinking")
        return self.rng.choice(view.legal)


class Cheat(Lowest):
    def act(self, view):
        return max(view.hand)


class Crash(Lowest):
    def act(self, view):
        return view.legal[0] if len(view.plays) < 5 else 1 // 0


class Diary(Lowest):
    def __init__(self):
        self.asked, self.ended = [], []

    def act(self, view):
        self.asked.append(view)
        return super().act(view)

    def hand_ended(self, view):
        self.ended.append(view)


class Diarist:
    """Remembers. Every player that it has made is kept for the test to read."""

    players = []  # noqa: RUF012

    def __init__(self, seed=None):
        pass

    def for_seat(self):
        self.players.append(Diary())
        return self.players[-1]


class Awaited:
    def __init__(self, seed=None):
        self.loops = set()

    async def act(self, view):
        await asyncio.sleep(0)
        self.loops.add(asyncio.get_running_loop())
        return min(view.legal)


class Closing(Lowest):
    made = []  # noqa: RUF012

    def __init__(self, seed=None):
        self.closed = 0
        self.made.append(self)

    def act(self, view):
        assert not self.closed
        return super().act(view)

    def close(self):
        self.closed += 1


class Unlucky(Lowest):
    """Fails for one seed in five."""

    def __init__(self, seed=None):
        self.divisor = seed % 5

    def act(self, view):
        return view.legal[0 // self.divisor]


class Around:
    def __init__(self, seed, name):
        from hearts_agents import load

        self.inner = load(name, seed)

    def act(self, view):
        return self.inner.act(view)
