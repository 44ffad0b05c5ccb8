"""A stand-in for a language model, and an agent that plays the same cards without words."""

from hearts_env import parse_card


def lowest(prompt):
    legal = prompt.rpartition("Legal cards: ")[2].splitlines()[0].split()
    count = 4 - int(prompt.partition("Choose card ")[2][:1] or 3)
    chosen = sorted(legal, key=lambda name: parse_card(name) % 13)[:count]
    return f"I could play {legal[-1]}, but low cards are safe.\n**Answer:** {', '.join(chosen)}"


class Lowest:
    def act(self, view):
        return min(view.legal, key=lambda card: card % 13)
