"""The built-in networks. A user's own is built and called in the same way: see docs/plugins.md."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hearts_agents.neural.inputs import Inputs, may_trim
from hearts_agents.neural.spec import GATED_SCALE
from hearts_agents.neural.transformer import Transformer
from hearts_env.cards import CARDS, RANKS


class Trunk(nn.Module):
    """A residual MLP. Game scores enter through a layer that starts at zero, so it can be added to a trained one.

    A `gated` block normalises its input and multiplies two projections of it. In long runs many units of a plain
    block stop firing.
    """

    def __init__(self, features: int, score_features: int, width: int, depth: int, gated: bool = False) -> None:
        super().__init__()
        self.gated = gated
        self.first = nn.Linear(features, width)
        self.blocks = nn.ModuleList(nn.Linear(width, 2 * width if gated else width) for _ in range(depth - 1))
        self.scores = nn.Linear(score_features, width, bias=False) if score_features else None
        if self.scores is not None:
            nn.init.zeros_(self.scores.weight)

    def forward(self, features: Tensor, scores: Tensor) -> Tensor:
        hidden = self.first(features)
        hidden = (hidden if self.scores is None else torch.addmm(hidden, scores, self.scores.weight.T)).relu_()
        for block in self.blocks:
            if self.gated:
                gate, value = block(functional.layer_norm(hidden, hidden.shape[1:])).chunk(2, 1)
                hidden = torch.addcmul(hidden, gate.relu(), value, value=GATED_SCALE)
            else:
                hidden = hidden + block(hidden).relu_()
        return hidden


class CardNetwork(nn.Module):
    """An MLP makes one vector for each suit. A small head scores each legal card from its features and that vector."""

    gated = False

    def __init__(
        self, context_features: int, score_features: int, card_features: int, width: int, depth: int, card_width: int
    ) -> None:
        super().__init__()
        self.summary_size = width
        self.trunk = Trunk(context_features, score_features, width, depth, self.gated)
        self.briefs = nn.Linear(width, 4 * card_width)  # the suits' vectors, under the name that checkpoints have
        self.card = nn.Linear(card_features, card_width, bias=False)
        self.mix = nn.Linear(card_width, card_width)
        self.logit = nn.Linear(card_width, 1, bias=False)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """A logit for each legal card, and a summary [decisions, summary_size] of each decision."""
        summary = self.trunk(inputs.context, inputs.scores)
        suits = self.briefs(summary).view(-1, self.card.out_features)
        own_suit = suits.index_select(0, 4 * inputs.decision + inputs.card // RANKS)
        hidden = torch.addmm(own_suit, inputs.cards, self.card.weight.T).relu_()
        return self.logit(self.mix(hidden).relu_()).squeeze(1), summary


class GatedNetwork(CardNetwork):
    gated = True


class Mlp(nn.Module):
    """A residual MLP from any flat observation to all 52 logits. It has no use for `card_width`."""

    def __init__(
        self, context_features: int, score_features: int, card_features: int, width: int, depth: int, card_width: int
    ) -> None:
        super().__init__()
        self.summary_size = width
        self.trunk = Trunk(context_features, 0, width, depth)
        self.logits = nn.Linear(width, CARDS)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        summary = self.trunk(inputs.context, inputs.scores)
        return self.logits(summary), summary


class SequenceNetwork(nn.Module):
    """A GRU reads the plays trick by trick, and a CardNetwork gets its last state beside the context."""

    reads_plays = True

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
        self.summary_size, self.players = width, players
        self.play = nn.Embedding(1 + players * CARDS, -(-card_width // 2), padding_idx=0)
        self.tricks = nn.GRU(players * self.play.embedding_dim, card_width, batch_first=True)
        self.cards = CardNetwork(context_features + card_width, score_features, card_features, width, depth, card_width)

    def forward(self, inputs: Inputs, plays: Tensor) -> tuple[Tensor, Tensor]:
        seat, card = plays.unbind(2)
        this_trick = (card >= 0).sum(1) // self.players
        tricks = CARDS // self.players
        if may_trim(plays):
            tricks = min(tricks, int(this_trick.max()) + 1)
        tokens = torch.where(card >= 0, 1 + seat * CARDS + card, 0)[:, : tricks * self.players]
        states, _ = self.tricks(self.play(tokens).unflatten(1, (tricks, self.players)).flatten(2))
        memory = states[torch.arange(plays.shape[0], device=plays.device), this_trick.clamp(max=tricks - 1)]
        return self.cards(inputs._replace(context=torch.cat([inputs.context, memory], 1)))


NETWORKS = {
    "cards": CardNetwork,
    "gated": GatedNetwork,
    "mlp": Mlp,
    "sequence": SequenceNetwork,
    "transformer": Transformer,
}
