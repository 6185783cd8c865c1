"""The device's layouts as index formulas, one element at a time. Nothing here comes from the package."""

import math

import numpy as np


def up(size, block):
    return (size + block - 1) // block


def fractal_nz(x, c0, fill=0):
    *batch, m, n = x.shape
    storage = np.full((*batch, up(n, c0), up(m, 16), 16, c0), fill, x.dtype)
    for *outer, i, j in np.ndindex(x.shape):
        storage[*outer, j // c0, i // 16, i % 16, j % c0] = x[*outer, i, j]
    return storage


def nc1hwc0(x, c0, fill=0):
    storage = np.full((x.shape[0], up(x.shape[1], c0), *x.shape[2:], c0), fill, x.dtype)
    for n, c, h, w in np.ndindex(x.shape):
        storage[n, c // c0, h, w, c % c0] = x[n, c, h, w]
    return storage


def ndc1hwc0(x, c0, fill=0):
    storage = np.full((x.shape[0], x.shape[2], up(x.shape[1], c0), *x.shape[3:], c0), fill, x.dtype)
    for n, c, d, h, w in np.ndindex(x.shape):
        storage[n, d, c // c0, h, w, c % c0] = x[n, c, d, h, w]
    return storage


def fractal_z_3d(weights, c0, fill=0, groups=1, per_pack=1):
    cout, ci, kd, kh, kw = weights.shape
    co = cout // groups
    c1, n1 = up(per_pack * ci, c0), up(per_pack * co, 16)
    rows = math.prod((kd, c1, kh, kw))
    storage = np.full((up(groups, per_pack) * rows, n1, 16, c0), fill, weights.dtype)
    for output, channel, a, b, e in np.ndindex(weights.shape):
        pack, slot = divmod(output // co, per_pack)
        o, c = slot * co + output % co, slot * ci + channel
        row = pack * rows + ((a * c1 + c // c0) * kh + b) * kw + e
        storage[row, o // 16, o % 16, c % c0] = weights[output, channel, a, b, e]
    return storage


def fractal_z(weights, c0, fill=0):
    return fractal_z_3d(weights[:, :, None], c0, fill)


def noise(shape, bits=8, seed=0):
    """Codes that are never 0, so that none passes for padding."""
    return np.random.default_rng(seed).integers(1, 1 << bits, shape, np.uint64).astype(f"u{max(bits // 8, 1)}")


def nibbles(codes):
    flat = [*map(int, codes.ravel()), 0]
    return bytes(low | high << 4 for low, high in zip(flat[::2], flat[1::2], strict=False))
