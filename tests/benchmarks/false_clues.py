"""How many dumps of noise and garbage get a clue: python -m tests.benchmarks.false_clues [SEEDS]"""

import sys

import numpy as np

from tests.checking.locating.test_clues import NOISY, explained, noises, places

if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else 320
    for call, y in NOISY:
        found = {
            seed: places(explained(call, noises(y, np.random.default_rng(seed))[seed % 8])) for seed in range(seeds)
        }
        false = {seed: clues for seed, clues in found.items() if clues}
        print(f"{call[0]}: {len(false)} of {seeds} dumps got a clue", *false.items())
