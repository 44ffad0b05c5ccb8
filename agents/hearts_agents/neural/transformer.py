"""The "transformer" network, which reads the "tokens" observation and nothing else."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from hearts_agents.neural.inputs import Inputs, may_trim
from hearts_env.cards import CARDS, JACK_OF_DIAMONDS, QUEEN_OF_SPADES, RANKS
from hearts_env.encoding import Encoding
from hearts_env.observations.tokens import EVENTS, FIRST_CARD, NO_CARD, PADDING, VOCABULARY
from hearts_env.rules import Rules

_HEADS = 4


def _parts_of_tokens() -> NDArray[np.float32]:
    """[vocabulary, parts]. A card's token is its event, suit and rank, so what is learnt of one carries to others."""
    event, card = np.divmod(np.arange(NO_CARD - FIRST_CARD)[:, None], CARDS)
    parts = [event == np.arange(len(EVENTS)), card // RANKS == np.arange(4), card % RANKS > np.arange(RANKS - 1)]
    of_cards = np.hstack([*parts, card == [QUEEN_OF_SPADES, JACK_OF_DIAMONDS]])
    of_cards = np.pad(of_cards - of_cards.mean(0), [(FIRST_CARD, len(VOCABULARY) - NO_CARD), (0, 0)])
    return np.hstack([of_cards, np.eye(len(VOCABULARY))[:, NO_CARD:]], dtype=np.float32)


_PARTS = _parts_of_tokens()


class Block(nn.Module):
    """Attention and an MLP, each after a layer norm."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.heads, self.norm = math.gcd(size, _HEADS), nn.LayerNorm(size)
        self.query, self.key_value, self.out = nn.Linear(size, size), nn.Linear(size, 2 * size), nn.Linear(size, size)
        self.mlp = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, width), nn.ReLU(), nn.Linear(width, size))

    def forward(self, hidden: Tensor, present: Tensor, wanted: int) -> Tensor:
        """The new vectors of the first `wanted` tokens, which attend to all that are `present`."""
        normed = self.norm(hidden)
        parts = self.query(normed[:, :wanted]), *self.key_value(normed).chunk(2, 2)
        query, key, value = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
        attended = functional.scaled_dot_product_attention(query, key, value, present[:, None, None])
        hidden = hidden[:, :wanted] + self.out(attended.transpose(1, 2).flatten(2))
        return hidden + self.mlp(hidden)


class Transformer(nn.Module):
    """`depth` blocks, with `card_width` numbers for each token and `width` units in each MLP.

    A card's logit is read from the token that brought it into the hand, and the summary from the first token.
    """

    def __init__(
        self,
        context_features: int,
        score_features: int,
        card_features: int,
        width: int,
        depth: int,
        card_width: int,
        players: int,
    ) -> None:
        super().__init__()
        self.summary_size, self.players = card_width, players
        self.slices = Encoding("tokens", Rules(players)).slices
        self.parts = nn.Linear(_PARTS.shape[1], card_width, bias=False)
        self.place = nn.Embedding(self.slices["plays"].start + players, card_width)
        self.age = nn.Embedding(CARDS // players + 2, card_width)
        for layer in (self.parts, self.place, self.age):
            nn.init.normal_(layer.weight, std=0.2)
        self.blocks = nn.ModuleList(Block(card_width, width) for _ in range(depth))
        self.norm, self.logit = nn.LayerNorm(card_width), nn.Linear(card_width, 1, bias=False)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        tokens, first_play = inputs.context, self.slices["plays"].start
        played = (tokens[:, first_play:] != PADDING).sum(1, keepdim=True)
        if may_trim(tokens):
            tokens = tokens[:, : first_play + int(played.max())]
        hidden, present = self._embedded(tokens, played), tokens != PADDING
        for block in self.blocks:  # nothing reads what the last would make of the plays
            hidden = block(hidden, present, first_play if block is self.blocks[-1] else tokens.shape[1])
        hidden = self.norm(hidden)
        # A card that was passed on has a second token, but is never legal again.
        own = slice(self.slices["dealt"].start, first_play)
        is_card = present[:, own] & (tokens[:, own] != NO_CARD)
        logits = self.logit(hidden[:, own]).squeeze(2) * is_card
        by_card = logits.new_zeros(tokens.shape[0], CARDS).scatter_add(
            1, (tokens[:, own] + CARDS - FIRST_CARD) % CARDS, logits
        )
        return by_card, hidden[:, 0]

    def _embedded(self, tokens: Tensor, played: Tensor) -> Tensor:
        """A play's position is given as its place in its trick, and how many tricks ago that was."""
        first_play, index = self.slices["plays"].start, torch.arange(tokens.shape[1], device=tokens.device)
        play = (index - first_play).clamp(min=0)
        place = index.clamp(max=first_play) + play % self.players
        trick = torch.where(index < first_play, -1, play // self.players)
        age = (played // self.players - trick).clamp(min=0)
        table = self.parts(torch.as_tensor(_PARTS, device=tokens.device))
        return functional.embedding(tokens, table) + self.place(place) + self.age(age)
