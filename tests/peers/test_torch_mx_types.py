"""torch's own MX types, as tensors and in the files that safetensors writes from them."""

import pytest

import ascend_sim as sim
from ascend_sim.numbers.torch_tensors import array_of

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("dtype", "codes", "values"),
    [("float4_e2m1fn_x2", [0xC2, 0x15], [1, -2, 3, 0.5]), ("float8_e8m0fnu", [0, 0x80], [2.0**-127, 2])],
)
def test_a_tensor_and_its_file(dtype, codes, values, tmp_path):
    from safetensors.torch import save_file

    tensor = torch.tensor([codes], dtype=torch.uint8).view(getattr(torch, dtype))
    save_file({"x": tensor}, tmp_path / "x.safetensors")
    for array in (array_of(tensor, "x"), sim.load_tensor(tmp_path / "x.safetensors")):
        assert sim.values(array).tolist() == [values]
