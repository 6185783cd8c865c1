"""The worked examples of QuantBatchMatmulV3, its refusals, its pieces and its masks."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.calls.settling import bounds
from ascend_sim.checking.faults.catalogue import all_faults
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.chips.questions import QUESTION_NAMES
from ascend_sim.datapath.forked import Alternatives, Forked
from ascend_sim.datapath.unsettled import INTERVAL
from ascend_sim.numbers.dtypes import codes_of
from ascend_sim.numbers.formats import E4M3, E8M0, INT4
from ascend_sim.operators import bind
from ascend_sim.operators.mmad_mx.cases import blocks_worth
from ascend_sim.operators.quant_batch_matmul.cases import as_matmul, outer
from ascend_sim.stimulus.probes import bits, numbers
from tests.calls.test_settling import assert_within_bounds
from tests.checking.dumping import faulty_outputs
from tests.operators.mmad_mx.test_mmad_mx import hard_sums
from tests.random_calls import random_profile

OP, A2, f32 = "quant_batch_matmul", "ascend910b", np.float32
SUM_695 = {"x1": np.int8([[100, 95]]), "x2": np.int8([[6], [1]]), "scale": f32([0.3]), "pertoken_scale": f32([1.25])}
ZERO = outer([0], [1]) | {"scale": f32([-1]), "pertoken_scale": f32([1])}
LONE = outer([19], [1]) | {"scale": f32([0.01])}
MERGED = outer([3], [1], E4M3) | {"scale": f32([0.1]), "pertoken_scale": f32([0.3])}
CANCELS = outer([10], [1]) | {"scale": f32([1]), "pertoken_scale": f32([0.1]), "bias": f32([-1])}
BLOCKS = {
    "x1": numbers([np.kron([3, -5, 7], np.arange(128) == 0)], E4M3),
    "x2": numbers(np.ones((384, 1)), E4M3),
    "scale": f32([[0.7], [0.9], [1.1]]),
    "pertoken_scale": f32([[0.1, 0.2, 0.3]]),
    "group_size": 4303356032,
}
FUSED = ASCEND950.with_readings(matmul_multiply_add="fused")


@pytest.mark.parametrize(
    ("arguments", "dtype", "y"),
    [
        (outer([100], [10]) | {"scale": np.uint64([0x3C23D70A])}, "float16", 0x48FF),
        (outer([100], [10]) | {"scale": f32([0.01]), "pertoken_scale": f32([1])}, "float16", 0x4900),
        (outer([100], [3]) | {"scale": np.uint64([0x000067003F800000])}, "int8", 0x37),
        (LONE, "bfloat16", 0x3E42),
        (LONE | {"chip": A2}, "bfloat16", 0x3E43),
        (LONE | {"bias": f32([0])}, "bfloat16", 0x3E43),
        (SUM_695, "float16", 0x5C13),
        (SUM_695 | {"chip": A2, "scale_order": "acc_first"}, "float16", 0x5C13),
        (SUM_695 | {"chip": A2}, "float16", 0x5C12),
        (ZERO, "float16", 0x8000),
        (ZERO | {"chip": A2, "scale_order": "acc_first"}, "float16", 0),
        (CANCELS, "bfloat16", 0),
        (CANCELS | {"chip": FUSED}, "bfloat16", 0x3280),
        (MERGED, "float32", 0x3DB85000),
        (MERGED | {"bias": f32([0])}, "float32", 0x3DB851EC),
        (BLOCKS, "float32", 0x3FCF5C2B),
        (BLOCKS | {"chip": FUSED}, "float32", 0x3FCF5C2A),
    ],
)
def test_worked_examples(arguments, dtype, y, backend):
    assert codes_of(sim.quant_batch_matmul(**arguments, dtype=dtype, backend=backend)).item() == y


def test_the_public_report_and_the_fault_that_it_rules_out():
    operands = {"x1": np.int8([[100, 50], [20, -3]]), "x2": np.int8([[9], [2]])}
    call = bind(OP, operands | {"scale": f32([0.01]), "pertoken_scale": f32([0.5, 3])}, {"dtype": "float16"})
    assert call.run()["y"].ravel().tolist() == [0x4500, 0x4538]
    assert codes_of(faulty_outputs(call, all_faults()["whole_scale_cut"])["y"])[0, 0] == 0x44FF
    assert call.op.taps(call)["acc"].run()["y"].ravel().tolist() == [1000, 174]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (SUM_695 | {"x2": numbers([[1], [1]], E4M3)}, "dtype of x2"),
        (MERGED | {"chip": A2}, "dtype of x1"),
        (SUM_695 | {"scale": np.uint64([1])}, "pertoken_scale is"),
        (LONE, "dtype is"),
        (SUM_695 | {"bias": np.zeros(1, sim.dtype("bfloat16"))}, "dtype of bias"),
        (SUM_695 | {"bias": f32([[[0]]])}, "shape of bias"),
        (SUM_695 | {"x1": np.int8([[1, 2], [3, 4]])}, "shape of pertoken_scale"),
        (SUM_695 | {"x1": np.zeros((0, 2), np.int8)}, "shape of x1"),
        (SUM_695 | {"x1": np.ones((2, 1, 2), np.int8), "x2": np.ones((3, 2, 1), np.int8)}, "shape of x2"),
        (SUM_695 | {"x1": numbers([[1, 1]], INT4), "x2": numbers([[1], [1]], INT4)}, "x2.*even"),
        (SUM_695 | {"offset": f32([0])}, "offset"),
        (SUM_695 | {"scale_order": "scales_first"}, "scale_order"),
        (BLOCKS | {"group_size": 0}, "group_size"),
        (BLOCKS | {"bias": f32([0])}, "bias"),
        (BLOCKS | {"scale": f32([[1, 1, 1]])}, "shape of scale"),
    ],
)
def test_refusals(arguments, named):
    with pytest.raises(sim.InvalidArgument, match=named):
        sim.quant_batch_matmul(**arguments, dtype="float16")


def test_a_piece_keeps_the_path_and_the_order_of_its_call(backend):
    columns = bind(OP, outer([19], [1] * 3) | {"scale": f32([0.01] * 3)}, {"dtype": "bfloat16"})
    assert columns.isolate("y", (0, 2)).call.run(backend)["y"].tolist() == [[0x3E43]]
    rows = SUM_695 | {"x1": SUM_695["x1"].repeat(257, 0), "pertoken_scale": f32([1.25] * 257)}
    piece = bind(OP, rows, {"dtype": "float16"}, A2).isolate("y", (256, 0)).call
    assert piece.run(backend)["y"].tolist() == [[0x5C13]]
    assert len(bounds(piece)["y"].elements) == 1


@pytest.mark.parametrize("seed", range(4))
def test_any_split_of_k_stays_within_the_bounds(seed):
    rng = np.random.default_rng(seed)
    sums = hard_sums(rng, E4M3)
    known = replace(ASCEND950, measured=frozenset({"mx_carry", "mx_opposite_signs", "mx_bias"}))
    call = bind(OP, as_matmul(sums) | {"bias": sums["bias"]}, {"dtype": "float32"}, known)
    found = bounds(call)
    for parts in (2, 3, 7, 40):
        ends = [0, *sorted(rng.choice(np.arange(1, 384), parts - 1, replace=False)), 384]
        total = f32(0)
        for start, stop in itertools.pairwise(ends):
            a = sums["a"].copy()
            a[:, :start] = a[:, stop:] = 0
            total = total + sim.mmad_mx(**sums | {"a": a, "bias": None if start else sums["bias"]})
        assert_within_bounds(call, found, {"y": total.view(np.uint32)})


@pytest.mark.parametrize(("path", "share"), [("w8a8", 0.999), ("fp8", 0.8), ("block", 0.8), ("mx", 0.8)])
def test_most_of_a_layer_is_settled_and_keeps_to_its_bounds(path, share):
    rng = np.random.default_rng(0)
    x1, x2 = (
        sim.cast(f32(rng.normal(size=shape) * 100), "e4m3", saturate=True)
        if path != "w8a8"
        else rng.integers(-127, 128, shape, np.int8)
        for shape in ((16, 1024), (1024, 128))
    )
    shapes = {"block": ((8, 1), (16, 8)), "mx": ((16, 128, 2), (16, 16, 2))}.get(path, ((128,), (16,)))
    s, t = (
        bits(rng.integers(120, 122, each), E8M0) if path == "mx" else f32(rng.uniform(0.01, 0.02, each))
        for each in shapes
    )
    call = bind(OP, {"x1": x1, "x2": x2, "scale": s, "pertoken_scale": t}, {"dtype": "bfloat16"})
    found = bounds(call)
    assert len(found["y"].elements) <= (1 - share) * 16 * 128
    for _ in range(4):
        assert_within_bounds(call, found, call.under(random_profile(rng)).run())


def test_pruning_keeps_the_ends_and_a_nan():
    others = Alternatives(np.array([0, 0, 0, 0, 1]), np.array([3, 1, 3, np.nan, -0.0]), np.uint64([1, 2, 1, 4, 8]))
    pruned = Forked((3,), np.array([2.0, 0.0, 5.0]), others).pruned()
    assert pruned.table.tobytes() == np.array([1, -0.0, 5]).tobytes()
    assert pruned.others.owners.tolist() == [0, 1, 0]
    np.testing.assert_array_equal(pruned.others.values, [3, 0, np.nan])
    assert pruned.questions().tolist() == [7 | int(INTERVAL), 8, 0]


def test_a_probe_of_one_shape_does_not_settle_the_order_of_a_tall_call():
    """The sheet's acc 695, s 0.3, t 1.25, which the two orders round apart."""
    fitted = replace(sim.load_chip("ascend910b"), measured=frozenset({"token_scale_order"}))
    for rows, order, is_settled in ((16, None, True), (384, None, False), (384, "scales_first", True)):
        x1, tokens = np.tile(np.int8([5, 1]), (rows, 1)), np.full(rows, 1.25, np.float32)
        inputs = x1, np.int8([[127], [60]]), np.float32([0.3]), None, None, tokens
        found = sim.settled("quant_batch_matmul", *inputs, dtype="float16", scale_order=order, chip=fitted)
        assert found["y"].ravel().tolist() == [is_settled] * rows


@pytest.mark.parametrize(("split_k", "is_settled"), [("never", True), ("halves", False)])
def test_a_device_that_splits_k_may_split_it_anywhere(split_k, is_settled):
    fitted = replace(sim.load_chip("ascend950").with_readings(split_k=split_k), measured=frozenset(QUESTION_NAMES))
    inputs = as_matmul(blocks_worth([[2.0**24, 0, 1, 1]]))
    assert sim.settled("quant_batch_matmul", **inputs, dtype="float32", chip=fitted)["y"].all() == is_settled


def test_an_input_of_another_kernel_is_refused_as_not_modelled(tmp_path):
    with pytest.raises(sim.InvalidArgument, match="y_scale is not modelled"):
        sim.run("quant_batch_matmul", {"y_scale": np.float32([1])}, out=tmp_path / "set")
