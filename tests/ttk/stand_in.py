"""TTK's side of the plug-in and replay contracts, written from its documentation. It uses nothing of ascend_sim."""

import ast
import csv
import importlib.util
import math
import re

import en_dtypes
import ml_dtypes
import numpy as np


def dtype_named(name):
    return np.dtype(
        getattr(
            en_dtypes if name in ("hifloat8", "float4_e2m1", "float4_e1m2", "float8_e8m0") else ml_dtypes, name, name
        )
    )


def registrations(path):
    """Found by parsing, so only a plain assignment of a literal counts."""
    assert path.suffix == ".py"
    assert not path.name.startswith("_")
    return {
        node.targets[0].id: ast.literal_eval(node.value)
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.Assign) and node.targets[0].id in ("__spec__", "__golden__", "__input__")
    }


class Plugin:
    def __init__(self, path, style):
        self._style, self._registered = style, registrations(path)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        self._module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self._module)

    def test_spec(self, op):
        return getattr(self._module, self._registered["__spec__"][op])

    def golden(self, op, inputs, attributes=None, **context):
        results = self._function(op, "golden", "__golden__")(*inputs, **attributes or {}, **_context(context))
        return [results] if isinstance(results, np.ndarray) else list(results)

    def hooked_inputs(self, op, inputs, attributes, **context):
        hooked = self._function(op, "customize_inputs", "__input__")(*inputs, **attributes, **_context(context))
        assert len(hooked) == len(inputs)
        return hooked

    def _function(self, op, method, table):
        if self._style == "__spec__":
            return getattr(self.test_spec(op), method)
        return getattr(self._module, self._registered[table]["kernel"][op])


def _context(given):
    names = ("dtypes", "formats", "ori_formats", "ori_shapes")
    unstated = {f"{side}_{name}": None for side in ("input", "output") for name in names}
    return unstated | {"testcase_name": "case", "full_soc_version": "any", "short_soc_version": "Ascend950"} | given


def read_rows(path):
    """TTK evaluates cells as code."""
    with path.open(newline="") as file:
        return [
            {column: cell if column.endswith("_name") else eval(cell, {}) for column, cell in row.items()}
            for row in csv.DictReader(file)
        ]


def replay(folder, row):
    """A row's inputs and goldens. Its folder must hold their files and nothing else."""
    assert re.fullmatch(r"[A-Za-z0-9_.-]{1,120}", row["testcase_name"])
    assert row["testcase_name"] == row["testcase_name"].strip("_.")
    files = {path.name: path for path in (folder / row["testcase_name"]).iterdir()}
    assert all(path.is_file() and not path.is_symlink() for path in files.values())
    inputs, goldens = [], []
    for index, (shape, dtype) in enumerate(zip(row["input_shapes"], row["input_dtypes"], strict=True)):
        if shape is None:
            assert files.pop(f"input_{index}_none.bin").read_bytes() == b""
        inputs.append(None if shape is None else _tensor(files.pop(f"input_{index}_{dtype}.bin"), dtype, shape))
    for index, (shape, dtype) in enumerate(zip(row["output_shapes"], row["output_dtypes"], strict=True)):
        sizes = "x".join(str(size) for size in shape) if shape else "scalar"
        goldens.append(_tensor(files.pop(f"golden_{index}_{dtype}__shape_{sizes}.bin"), dtype, shape))
    assert not files
    return inputs, goldens


def _tensor(path, dtype, shape):
    data = np.fromfile(path, np.uint8)
    if dtype.startswith(("int4", "float4")):
        assert len(data) == (math.prod(shape) + 1) // 2
        data = np.stack([data & 0xF, data >> 4], axis=1).ravel()[: math.prod(shape)]
    return data.view(dtype_named(dtype)).reshape(shape)
