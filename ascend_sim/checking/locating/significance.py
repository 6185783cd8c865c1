"""How likely chance alone is to put so many wrong elements under one condition."""

import math

import numpy as np

from ascend_sim.numbers.dtypes import Array

GREATEST_CHANCE = 1e-4  # of a clue, after multiplying by the number of conditions that were tried


def chance_of(wrong: Array, holds: Array, cases: Array) -> float:
    """If each case's wrong elements were a random choice of its elements. With one case it is Fisher's exact test."""
    sizes, wrongs, holders = (np.bincount(cases, weights) for weights in (None, wrong, holds))
    # A case that is all of one kind says nothing.
    mixed = (wrongs > 0) & (wrongs < sizes) & (holders > 0) & (holders < sizes)
    both = int((wrong & holds & mixed[cases]).sum())
    sizes, wrongs, holders = sizes[mixed], wrongs[mixed], holders[mixed]
    if len(sizes) == 1:
        return _fisher(int(sizes[0]), int(wrongs[0]), int(holders[0]), both)
    mean = float((wrongs * holders / sizes).sum())
    return min(tail_bound(both, int(draws.sum()), mean) for draws in (wrongs, holders))


def tail_bound(hits: int, draws: int, mean: float) -> float:
    """Hoeffding's bound on the chance of so many hits. It holds with or without replacement."""
    if hits <= mean:
        return 1.0
    misses = draws - hits
    return math.exp(-hits * math.log(hits / mean) - (misses and misses * math.log(misses / (draws - mean))))


def _fisher(size: int, wrong: int, holders: int, both: int) -> float:
    def log_choose(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    return sum(
        math.exp(log_choose(holders, k) + log_choose(size - holders, wrong - k) - log_choose(size, wrong))
        for k in range(both, min(wrong, holders) + 1)
    )


def gain(wrong_in: Array, right_in: Array, wrong: int, right: int) -> Array:
    """What knowing a condition tells of which elements are wrong, in nats. 0 if it favours the right ones."""
    inside, outside = _disorder(wrong_in, right_in), _disorder(wrong - wrong_in, right - right_in)
    told = _disorder(np.array(wrong), np.array(right)) - inside - outside
    return np.where(wrong_in * right > right_in * wrong, told, 0.0)


def _disorder(wrong: Array, right: Array) -> Array:
    total, wrong, right = (n * np.log(np.maximum(n, 1)) for n in (wrong + right, wrong, right))
    return np.asarray(total - wrong - right)
