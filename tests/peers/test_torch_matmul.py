"""The vector path of quant_batch_matmul against the same float32 steps in PyTorch."""

import numpy as np
import pytest
import torch

import ascend_sim as sim


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("order", ["acc_first", "scales_first"])
def test_the_vector_path(backend, dtype, order):
    rng = np.random.default_rng(0)
    x1, x2 = (rng.integers(-128, 128, shape, np.int8) for shape in ((2, 128, 64), (64, 512)))
    scale, bias, tokens = (np.float32(rng.normal(size=size) / 8) for size in (512, 512, 128))
    acc, s, t = (
        (torch.tensor(x1).int() @ torch.tensor(x2).int()).float(),
        torch.tensor(scale),
        torch.tensor(tokens)[:, None],
    )
    expected = ((acc * s * t if order == "acc_first" else t * s * acc) + torch.tensor(bias)).to(getattr(torch, dtype))
    chip = "ascend950" if order == "acc_first" else "ascend910b"
    y = sim.quant_batch_matmul(
        x1, x2, scale, None, bias, tokens, dtype=dtype, scale_order=order, chip=chip, backend=backend
    )
    np.testing.assert_array_equal(y.view(np.int16), expected.view(torch.int16).numpy())
