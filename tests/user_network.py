"""A network as a user would write it."""

from torch import nn


class Linear(nn.Module):
    def __init__(self, context_features, score_features, card_features, summary=4):
        super().__init__()
        self.summary_size = summary
        self.summary, self.logit = nn.Linear(context_features, summary), nn.Linear(card_features, 1)

    def forward(self, inputs):
        return self.logit(inputs.cards).squeeze(1), self.summary(inputs.context)
