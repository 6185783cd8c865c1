"""`to_layout` and `from_layout` against the index formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_sim as sim
from tests.vectors.placing import fractal_nz, fractal_z, fractal_z_3d, nc1hwc0, ndc1hwc0, noise

FORMULAS = {
    "FRACTAL_NZ": (fractal_nz, (2, 20, 40)),
    "NC1HWC0": (nc1hwc0, (2, 35, 3, 4)),
    "NDC1HWC0": (ndc1hwc0, (2, 35, 2, 3, 4)),
    "FRACTAL_Z": (fractal_z, (18, 35, 2, 3)),
    "FRACTAL_Z_3D": (fractal_z_3d, (18, 35, 2, 3, 4)),
}


def assert_same(got, expected):
    assert (got.dtype, got.shape, got.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


def test_one_element_of_a_matrix_lands_at_its_offset():
    x = np.zeros((20, 40), np.int8)
    x[17, 33] = 1
    storage = sim.to_layout(x, "FRACTAL_NZ")
    assert (storage.shape, np.flatnonzero(storage).tolist()) == ((2, 2, 16, 32), [1569])


@pytest.mark.parametrize(("dtype", "bits", "c0"), [("int8", 8, 32), ("hifloat8", 8, 32), ("bfloat16", 16, 16)])
@pytest.mark.parametrize("layout", FORMULAS)
def test_each_layout_follows_its_formula_and_drops_any_padding(layout, dtype, bits, c0):
    formula, shape = FORMULAS[layout]
    codes, label = noise(shape, bits), sim.dtype(dtype)
    assert_same(sim.to_layout(codes.view(label), layout), formula(codes, c0).view(label))
    dirty = formula(codes, c0, fill=0xA5).view(label)
    for storage in (dirty, dirty.ravel()):
        assert_same(sim.from_layout(storage, layout.lower(), shape), codes.view(label))


@given(st.sampled_from(list(FORMULAS)), st.sampled_from([1, 4, 8, 16]), st.data())
def test_any_shape_strides_and_c0(layout, c0, data):
    formula, largest = FORMULAS[layout]
    shape = tuple(data.draw(st.integers(0, size)) for size in largest)
    x = np.asfortranarray(noise(shape, 32))
    assert_same(sim.to_layout(x, f"{layout}:{c0}"), formula(x, c0))
    assert_same(sim.from_layout(formula(x, c0, fill=7), layout, shape), x)  # C0 is the storage's last axis


def test_int4_has_64_columns_in_a_block():
    codes = noise((17, 65), 4)
    assert_same(sim.to_layout(codes.view(sim.dtype("int4")), "FRACTAL_NZ").view(np.uint8), fractal_nz(codes, 64))


def test_channels_last_gives_the_same_storage():
    x, weights = noise((2, 35, 2, 3, 4)), noise((18, 35, 2, 3, 4))
    for tensor, layout, storage in (
        (x.transpose(0, 2, 3, 4, 1), "NDC1HWC0", ndc1hwc0(x, 32)),
        (weights.transpose(2, 3, 4, 1, 0), "FRACTAL_Z_3D", fractal_z_3d(weights, 32)),
    ):
        assert_same(sim.to_layout(tensor, layout, data_format="NDHWC"), storage)
        assert_same(sim.from_layout(storage, layout, tensor.shape, data_format="NDHWC"), tensor)


@pytest.mark.parametrize(
    ("groups", "ci", "co", "kernel", "per_pack"),
    [
        pytest.param(5, 8, 4, (2, 1, 3), 4, id="a short last pack"),
        pytest.param(40, 1, 1, (1, 2, 2), 32, id="depthwise"),
        pytest.param(3, 24, 16, (2, 1, 1), 3, id="a group across two blocks"),
        pytest.param(2, 32, 16, (1, 1, 2), 1, id="whole blocks already"),
        pytest.param(32, 1, 1, (5, 5, 5), 32, id="larger than the chip's buffer"),
        pytest.param(16, 32, 1, (3, 3, 3), 16, id="the shape that it would have unmerged"),
    ],
)
def test_the_groups_of_a_filter_merge_into_packs(groups, ci, co, kernel, per_pack):
    weights = noise((groups * co, ci, *kernel))
    assert_same(sim.to_layout(weights, "FRACTAL_Z_3D", groups=groups), fractal_z_3d(weights, 32, 0, groups, per_pack))
    dirty = fractal_z_3d(weights, 32, 0xA5, groups, per_pack)
    assert_same(sim.from_layout(dirty, "FRACTAL_Z_3D", weights.shape, groups=groups), weights)


@pytest.mark.parametrize(
    ("shape", "dtype", "layout", "options", "cause"),
    [
        ((4, 4), "int8", "FRACTAL_ZN", {}, "did you mean 'FRACTAL_"),
        ((4, 4), "int8", "FRACTAL_NZ:0", {}, "C0"),
        ((4, 4), "int8", "FRACTAL_NZ:x", {}, "C0"),
        ((4,), "int8", "FRACTAL_NZ", {}, "rank 1"),
        ((4, 4), "int8", "NC1HWC0", {}, "rank 2"),
        ((1, 4, 2, 1, 1), "int8", "NC1HWC0", {}, "depth is not 1"),
        ((4, 4), "float32", "FRACTAL_NZ", {}, "no public rule gives C0"),
        ((1, 4, 1, 1), "int4", "NC1HWC0", {}, "no public rule gives C0"),
        ((4, 4, 1, 1, 1), "float16", "FRACTAL_Z_3D", {"groups": 2}, "only for 8-bit filters"),
        ((4, 4, 1, 1, 1), "int8", "FRACTAL_Z_3D", {"groups": 3}, "do not make 3 groups"),
        ((4, 4), "int8", "FRACTAL_NZ", {"groups": 2}, "only a filter"),
        ((4, 4), "int8", "FRACTAL_NZ", {"data_format": "NDHWC"}, "five dimensions"),
    ],
)
def test_what_no_rule_covers_is_refused(shape, dtype, layout, options, cause):
    with pytest.raises(sim.InvalidArgument, match=cause):
        sim.to_layout(np.zeros(shape, sim.dtype(dtype)), layout, **options)


@pytest.mark.parametrize("shape", [(2047,), (2049,), (20, 40), (4, 1, 16, 32), ()])
def test_storage_of_another_shape_is_refused(shape):
    with pytest.raises(sim.InvalidArgument, match=r"has \[2, 2, 16, 32\]"):
        sim.from_layout(np.zeros(shape, np.int8), "FRACTAL_NZ", (20, 40))


@pytest.mark.parametrize("chip", ["ascend950", "ascend910b"])
def test_no_buffer_limits_a_stored_pack(chip):
    weights = noise((192, 24, 3, 3, 3))
    storage = sim.to_layout(weights, "FRACTAL_Z_3D", groups=8, chip=chip)
    assert storage.shape == (162, 6, 16, 32)
    assert_same(storage, fractal_z_3d(weights, 32, 0, 8, 4))
    assert_same(sim.from_layout(storage, "FRACTAL_Z_3D", weights.shape, groups=8, chip=chip), weights)


@pytest.mark.parametrize(("shape", "groups"), [((192, 24, 3, 3, 3), 8), ((16, 32, 3, 3, 3), 16)])
def test_storage_with_unmerged_groups_is_refused(shape, groups):
    old = fractal_z_3d(noise(shape), 32, 0, groups, 1)
    for storage in (old, old.ravel()):
        with pytest.raises(sim.InvalidArgument, match="groups are stored one by one"):
            sim.from_layout(storage, "FRACTAL_Z_3D", shape, groups=groups)


def test_a_sparse_filter_comes_back_though_it_could_be_unmerged():
    weights = np.zeros((16, 32, 3, 3, 3), np.int8)
    weights[0, 0, 1, 0, 0] = 1
    storage = sim.to_layout(weights, "FRACTAL_Z_3D", groups=16)
    assert_same(sim.from_layout(storage, "FRACTAL_Z_3D", weights.shape, groups=16), weights)
