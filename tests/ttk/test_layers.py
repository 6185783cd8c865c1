"""Rows in the style of the vendor's lists for the layer operators: as a spec, as a replay and through the plug-in."""

import csv

import numpy as np
import pytest

import ascend_sim as sim
from tests.ttk.stand_in import Plugin, dtype_named, read_rows, replay

COLUMNS = ["op_name", "input_shapes", "input_dtypes", "output_shapes", "output_dtypes", "attributes"]
ROWS = {
    "group_index": (
        *("dynamic_quant", ((3, 40), None, None), ("float16", "float16", "int8")),
        *(((3, 40), (3,)), ("int4", "float32"), {"dst_type": 29}),
    ),
    "unwritten_offset": (
        *("dynamic_quant_v2", ((3, 40), (40,), None), ("bfloat16", "bfloat16", "int32")),
        *(((3, 40), (3,), (3,)), ("int8", "float32", "float32"), {"is_symmetrical": True}),
    ),
    "by_row": (
        *("ascend_quant_v2", ((5, 6), (5, 1), None), ("float32",)),
        *(((5, 6),), ("float8_e5m2",), {"axis": -2, "sqrt_mode": True}),
    ),
    "torch_name": (
        *("quantize", ((5, 6), (6,), (6,)), ("float16", "float32", "int32")),
        *(((5, 6),), ("uint8",), {"dtype": "torch.quint8"}),
    ),
    "float4": (
        *("dynamic_mx_quant", ((3, 96),), ("bfloat16",)),
        *(((3, 96), (3, 2, 2)), ("float4_e2m1", "float8_e8m0"), {"dst_type": 40}),
    ),
    "words": (
        *("quant_batch_matmul_v3", ((4, 32), (32, 6), (6,), None, None, None), ("int8", "int8", "uint64")),
        *(((4, 6),), ("int8",), {"dtype": 1}),
    ),
    "mx": (
        "quant_batch_matmul_v3",
        ((4, 64), (64, 6), (1, 6, 2), None, None, (4, 1, 2)),
        ("float4_e2m1", "float4_e2m1", "float8_e8m0", "int8", "int8", "float8_e8m0"),
        *(((4, 6),), ("bfloat16",), {"dtype": 1, "group_size": 4295032864}),
    ),
}


def listed(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["testcase_name", *COLUMNS], *([name, *row] for name, row in rows.items())])
    return path


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ttk")
    return sim.gen(listed(folder / "list.csv", ROWS), folder / "set", formats="ttk")


@pytest.mark.parametrize("style", ["__spec__", "__golden__"])
def test_the_replay_and_the_plug_in_give_the_sets_bits_under_the_rows_names(written, style):
    plugin = Plugin(sim.ttk_plugin(), style)
    for row, case in zip(read_rows(written.folder / "ttk+cases.csv"), written.cases, strict=True):
        op_name, shapes, _, output_shapes, output_dtypes, _ = ROWS[case.name]
        listing = [row[column] for column in ("op_name", "input_shapes", "output_shapes", "output_dtypes")]
        assert listing == [op_name, shapes, output_shapes, output_dtypes]
        inputs, goldens = replay(written.folder / "ttk+replay", row)
        got = plugin.golden(op_name, inputs, row["attributes"], output_dtypes=output_dtypes)
        expected = [y.tobytes() for y in case.outputs.values()]
        expected += [np.ones(3, np.float32).tobytes()] * (case.name == "unwritten_offset")
        assert [y.tobytes() for y in got] == [y.tobytes() for y in goldens] == expected
        assert [y.dtype for y in got] == [dtype_named(name) for name in output_dtypes]


def test_drawn_scales_leave_outputs_that_check_something(written):
    for case in written.cases:
        y = sim.values(case.outputs["y"])
        assert np.isfinite(y).all(), case.name
        assert len(np.unique(y)) > 5, case.name


def test_its_own_list_reads_back(written, tmp_path):
    again = sim.gen(written.folder / "ttk+cases.csv", tmp_path / "again")
    assert [(case.op, case.attrs) for case in again.cases] == [(case.op, case.attrs) for case in written.cases]


def test_a_group_index_is_refused(tmp_path):
    op_name, _, *rest = ROWS["group_index"]
    with pytest.raises(sim.InvalidArgument, match="group_index, which is not modelled"):
        sim.gen(listed(tmp_path / "list.csv", {"row": (op_name, ((3, 40), None, (2,)), *rest)}), tmp_path / "set")
    with pytest.raises(sim.InvalidArgument, match="group_index is given"):
        Plugin(sim.ttk_plugin(), "__spec__").golden(op_name, [np.ones((3, 40), np.float16), None, np.int32([1, 3])])


def test_the_hook_replaces_only_words():
    plugin, operands = Plugin(sim.ttk_plugin(), "__spec__"), [np.ones((2, 2), np.int8)] * 2
    context = {"output_dtypes": ("bfloat16",), "input_ranges": ((2, 2),)}
    for scale, expected in ((np.int64([2]), [0x40000000]), (np.float32([2]), [2.0])):
        hooked = plugin.hooked_inputs("quant_batch_matmul_v3", [*operands, scale, None, None, None], {}, **context)
        assert hooked[2].tolist() == expected
