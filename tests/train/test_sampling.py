import numpy as np
import pytest

from hearts_train.algorithms.ppo.sampling import keeping_chances, minibatches


def gradient_sizes(size):
    """Like real ones: many near zero, and a few large."""
    return np.random.default_rng(0).exponential(size=size).astype(np.float32) ** 3


@pytest.mark.parametrize("share", [0.05, 0.3, 0.9])
def test_the_share_is_kept_and_a_larger_gradient_size_is_never_less_likely(share):
    gradient_size = np.sort(gradient_sizes(5000))
    chances = keeping_chances(gradient_size, share)
    assert chances.mean() == pytest.approx(share, rel=0.01)
    assert (np.diff(chances) >= 0).all()
    assert (chances[0], chances[-1]) == (share / 4, 1)


def test_each_decision_counts_the_same_on_average():
    gradient_size, rng, counted, even = gradient_sizes(60), np.random.default_rng(1), np.zeros(60), np.zeros(60)
    for _ in range(6000):
        for minibatch in minibatches(gradient_size, 0.4, 2, rng):
            counted[minibatch.policy_rows] += minibatch.weights
            even[minibatch.policy_rows[: minibatch.even_rows]] += 1
    assert counted / counted.mean() == pytest.approx(np.ones(60), abs=0.15)
    assert counted.sum() / 12000 == pytest.approx(1, abs=0.01)
    assert even / even.mean() == pytest.approx(np.ones(60), abs=0.15)


def test_the_estimate_varies_less_than_an_even_samples():
    gradient_size, rng = gradient_sizes(2000), np.random.default_rng(2)
    drawn = [minibatch for _ in range(100) for minibatch in minibatches(gradient_size, 0.25, 1, rng)]
    weighted = np.std([gradient_size[minibatch.policy_rows] @ minibatch.weights for minibatch in drawn])
    assert weighted < np.std([gradient_size[minibatch.critic_rows].mean() for minibatch in drawn]) / 5


@pytest.mark.parametrize("size", [1, 3, 100])
def test_a_share_of_one_is_plain_minibatching(size):
    parts = list(minibatches(gradient_sizes(size), 1.0, 4, np.random.default_rng(0)))
    assert len(parts) == 4
    assert set(np.concatenate([part.policy_rows for part in parts])) == set(range(size))
    for part in parts:
        assert part.weights == pytest.approx(1 / len(part.policy_rows))
        np.testing.assert_equal(part.critic_rows, part.policy_rows)
