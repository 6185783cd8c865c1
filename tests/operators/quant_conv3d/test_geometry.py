"""Convolution geometry against shifted slices of a padded array, which share nothing with either backend."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import ascend_sim as sim


def by_slices(x, filter, bias, strides, dilations, pads, groups, fill):
    padded = np.pad(x, [(0, 0), (0, 0), pads[0:2], pads[2:4], pads[4:6]], constant_values=fill)
    reach = [step * (taps - 1) + 1 for step, taps in zip(dilations, filter.shape[2:], strict=True)]
    starts = [size - extent + 1 for size, extent in zip(padded.shape[2:], reach, strict=True)]
    total = bias[:, None, None, None]
    for tap in itertools.product(*map(range, filter.shape[2:])):
        cuts = [slice(t * d, t * d + n, s) for t, d, n, s in zip(tap, dilations, starts, strides, strict=True)]
        pairs = zip(np.split(padded[..., *cuts], groups, axis=1), np.split(filter[..., *tap], groups), strict=True)
        total = total + np.concatenate([np.einsum("ncdhw,oc->nodhw", *pair) for pair in pairs], axis=1)
    return total


def pads_of(pad_mode, size, kernel, strides, dilations):
    """The least padding that gives ceil(size / stride) outputs, found by trying."""
    pads = []
    for length, taps, stride, dilation in zip(size, kernel, strides, dilations, strict=True):
        last_tap = range(0, length, stride)[-1] + (taps - 1) * dilation
        assume(pad_mode in ("SAME", "VALID") or last_tap >= length - 1)
        total = 0 if pad_mode == "VALID" else next(n for n in itertools.count() if last_tap < length + n)
        pads += sorted([total // 2, total - total // 2], reverse=pad_mode == "SAME_LOWER")
    return pads


def triples(top):
    return st.lists(st.integers(1, top), min_size=3, max_size=3)


@pytest.mark.filterwarnings("ignore:with offset_x")
@given(st.data(), st.sampled_from(["int8", "float8_e4m3fn"]), triples(3), triples(3), triples(2), triples(4))
def test_every_attribute(backend, data, operand, kernel, strides, dilations, slack):
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    groups, group_in, group_out = (data.draw(st.sampled_from(sizes)) for sizes in ([1, 2, 5], [1, 3, 35], [1, 18]))
    size = [step * (taps - 1) + more for step, taps, more in zip(dilations, kernel, slack, strict=True)]
    x = rng.integers(-2, 3, (2, groups * group_in, *size))
    filter = rng.integers(-1, 2, (groups * group_out, group_in, *kernel))
    bias = rng.integers(-9, 10, len(filter))
    pad_mode = data.draw(st.sampled_from(["SPECIFIC", "SPECIFIC", "VALID", "SAME", "SAME_UPPER", "SAME_LOWER"]))
    given_pads = data.draw(st.lists(st.integers(0, 3), min_size=6, max_size=6))
    pads = given_pads if pad_mode == "SPECIFIC" else pads_of(pad_mode, size, kernel, strides, dilations)
    offset_x = data.draw(st.integers(-3, 3)) if operand == "int8" else 0
    scales = rng.choice(np.float32([0.5, 1, 2]), len(filter))
    exact = by_slices(x, filter, bias, strides, dilations, pads, groups, offset_x) * scales[:, None, None, None]
    expected = exact.astype(np.float16)

    attrs = {"strides": [1, 1, *strides], "dilations": [1, 1, *dilations]}
    if data.draw(st.booleans()):
        x, filter = x.transpose(0, 2, 3, 4, 1), filter.transpose(2, 3, 4, 1, 0)
        expected = expected.transpose(0, 2, 3, 4, 1)
        attrs = {"strides": [1, *strides, 1], "dilations": [1, *dilations, 1], "data_format": "NDHWC"}
    attrs |= {"dtype": 1, "pads": given_pads, "pad_mode": pad_mode, "groups": groups, "offset_x": offset_x}
    operands = (tensor.astype(np.float32).astype(sim.dtype(operand)) for tensor in (x, filter))
    words, bias = scales.view(np.uint32).astype(np.uint64), bias.astype("int32" if operand == "int8" else "float32")
    y = sim.quant_conv3d(*operands, words, bias, **attrs, backend=backend)
    np.testing.assert_array_equal(y.view(np.uint16), expected.view(np.uint16))


def test_memory_follows_the_tensors_and_not_the_column_matrix(backend):
    """The column matrix of this call has 350 million elements, and its tensors under half a million."""
    script = f"""
import resource, numpy as np, ascend_sim as sim
x, filter = np.ones((1, 32, 1, 110, 110), np.int8), np.ones((1, 32, 1, 30, 30), np.int8)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
y = sim.quant_conv3d(x, filter, np.uint64([0x3F800000]), dtype=1, strides=[1] * 5, pad_mode="SAME", backend={backend!r})
print(int(y.max()), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
    largest, grown_kilobytes = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert largest == 32 * 30 * 30
    assert grown_kilobytes < 100_000
