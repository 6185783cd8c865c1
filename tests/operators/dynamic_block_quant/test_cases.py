"""Block quantization's bins on worked inputs, and rare bugs that its cases must show."""

import itertools

import numpy as np
import pytest

from ascend_sim.chips.chip import ASCEND950, CHIPS
from ascend_sim.operators import bind
from ascend_sim.operators.dynamic_block_quant import model as block_quant
from tests.operators.scaling_suites import shows, suite
from tests.random_calls import hit_bins

OP = "dynamic_block_quant"
FEATURES = ASCEND950.features.block_quant
MAXIMUM = block_quant.block_maximum.correct


def bins(x, **attrs):
    return hit_bins(bind(OP, {"x": np.float32(x)}, attrs))


@pytest.mark.parametrize(
    ("x", "attrs", "name"),
    [
        ([[127, -2.5]], {"dst_type": 2}, "float32 to int8: tie above an even value, negative"),
        ([[1, -2, 3]], {"dst_type": 36}, "float32 to float8_e4m3fn: scale is not a power of two"),
        ([[1, -2, 3]], {}, "single-row blocks: maximum in the last place of a column tail"),
        ([[254, -254]], {"dst_type": 2, "min_scale": 1}, "quotient to int8: overflow, negative"),
        ([[896, -3]], {"dst_type": 36, "min_scale": 1}, "float32 to float8_e4m3fn: cap lowers the scale"),
        ([[np.inf, 1]], {"min_scale": 1}, "min_scale: infinite maximum under a cap"),
        ([[2.0**-120]], {"dst_type": 36}, "float32 to float8_e4m3fn: scale below the normal float32"),
        ([[1], [-5]], {"row_block_size": 64}, "taller blocks: maximum in row 1 modulo 64"),
        ([[[1]], [[5]]], {}, "single-row blocks: the next batch has a larger maximum"),
    ],
)
def test_worked_inputs(x, attrs, name):
    assert name in bins(x, **attrs)


def test_a_shared_maximum_counts_for_no_lane():
    assert not [name for name in bins([[3, -3, 1]]) if "maximum in" in name]


def test_neighbours_are_seen_across_pieces():
    x = np.ones((512, 512))
    x[7, 300] = 2
    assert "taller blocks: the next block across has a larger maximum" in bins(
        x, row_block_size=512, col_block_size=256
    )


def sized(chip="ascend950", **sizes):
    cases = [case for case in suite(OP, chip) if all(case.call.attrs[key] == size for key, size in sizes.items())]
    return sorted(cases, key=lambda case: case.call.outputs["y"].size)


def lone_maxima(case):
    """The rows and lanes that alone hold a block's maximum, found block by block."""
    plan = case.call.plan
    x = block_quant.magnitude_bits(case.call.codes("x"), plan.source)
    x = x.reshape(-1, *x.shape[-2:])
    for row, col in itertools.product(range(0, x.shape[1], plan.block_rows), range(0, x.shape[2], plan.block_cols)):
        blocks = x[:, row : row + plan.block_rows, col : col + plan.block_cols]
        holds = blocks == blocks.max(axis=(1, 2), keepdims=True)
        yield from np.argwhere(holds[holds.sum(axis=(1, 2)) == 1])[:, 1:].tolist()


@pytest.mark.parametrize("cols", FEATURES.col_block_sizes)
def test_the_maximum_visits_every_lane(cols):
    cases = [case for case in sized(row_block_size=1, col_block_size=cols) if "each-lane" in case.name and case.settled]
    assert {lane for case in cases for _, lane in lone_maxima(case)} == set(range(cols))


@pytest.mark.parametrize("rows", FEATURES.row_block_sizes[1:])
def test_the_maximum_visits_every_row(rows):
    cases = [case for case in sized(row_block_size=rows) if case.settled]
    assert {row for case in cases for row, _ in lone_maxima(case)} == set(range(rows))


def reading_one_more(axis):
    """A tail block also takes in what follows it in memory."""

    def maximum(magnitudes, block):
        if magnitudes.ndim == 2:
            return maximum(magnitudes[np.newaxis], (1, *block))[0]
        if magnitudes.shape[axis] % block[axis] == 0:
            return MAXIMUM(magnitudes, block)
        lines = magnitudes.reshape(-1, *magnitudes.shape[axis:])
        following = np.roll(lines, -1, axis=0)[:, :1]
        following[-1] = 0
        longer = np.concatenate([lines, following], axis=1)
        return MAXIMUM(longer.reshape(*magnitudes.shape[:axis], *longer.shape[1:]), block)

    return {block_quant.block_maximum: maximum}


@pytest.mark.parametrize("cols", FEATURES.col_block_sizes)
def test_reading_past_a_column_tail_shows(cols):
    assert shows(sized(row_block_size=1, col_block_size=cols), reading_one_more(2))


@pytest.mark.parametrize("rows", FEATURES.row_block_sizes[1:])
def test_reading_into_the_next_batch_shows(rows):
    assert shows(sized(row_block_size=rows), reading_one_more(1))


def without(test):
    def magnitudes(codes, fmt):
        correct = block_quant.magnitude_bits.correct(codes, fmt)
        return np.where(test(block_quant.widen(correct, fmt)), 0, correct)

    return {block_quant.magnitude_bits: magnitudes}


BUGS = {
    "skips inf": without(np.isinf),
    "skips NaN": without(np.isnan),
    "drops the last bit": {block_quant.block_maximum: lambda m, *size: MAXIMUM(m >> 1 << 1, *size)},
    "rotates the scales": {block_quant.block_maximum: lambda *arguments: np.roll(MAXIMUM(*arguments), 1, axis=-2)},
}


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("bug", BUGS)
def test_each_source_shows_a_wrong_maximum(bug, chip):
    for source in CHIPS[chip].features.block_quant.sources:
        assert shows([case for case in sized(chip) if case.call.plan.source.name == source], BUGS[bug]), source


@pytest.mark.parametrize("chip", CHIPS)
def test_the_least_int8_appears(chip):
    cases = [case for case in sized(chip, dst_type=2) if case.settled and case.call.attrs["min_scale"]]
    assert any((case.call.run()["y"] == 0x80).any() for case in cases)
