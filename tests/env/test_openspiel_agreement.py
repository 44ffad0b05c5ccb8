import collections
import itertools
import random

from helpers import lopsided_deal, moon_hungry
from openspiel_reference import FLAGS, compare_hand


def test_all_256_combinations_of_openspiels_flags():
    rng, most_taken = random.Random(0), collections.Counter()
    for values in itertools.product([False, True], repeat=len(FLAGS)):
        for _ in range(12):
            hands = lopsided_deal(rng)
            most_taken[compare_hand(dict(zip(FLAGS, values, strict=True)), hands, moon_hungry(rng, hands), rng)] += 1
    assert most_taken[26] > 100
    assert most_taken[25] > 20
