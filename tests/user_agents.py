"""Agents as a user would write them, for tests that load them by name."""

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
