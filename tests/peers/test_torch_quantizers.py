"""The vector quantizers against the same float32 steps in PyTorch, on ordinary data."""

import numpy as np
import pytest
import torch

import ascend_sim as sim

LARGEST = {"int8": 127, "float8_e4m3fn": 448, "float8_e5m2": 57344}


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def array(tensor):
    codes = tensor.contiguous().view(torch.uint8).numpy()
    return codes.view(sim.dtype(str(tensor.dtype).removeprefix("torch.")))


def converted(q, name):
    largest = LARGEST[name]
    return (q.round().clamp(-128, 127) if name == "int8" else q.clamp(-largest, largest)).to(getattr(torch, name))


def assert_same(got, expected):
    assert [each.tobytes() for each in got] == [array(each).tobytes() for each in expected]


@pytest.mark.parametrize("name", LARGEST)
@pytest.mark.parametrize(("mode", "axes"), [("pertoken", -1), ("perchannel", -2), ("pertensor", (0, 1, 2))])
@pytest.mark.parametrize("source", [torch.float16, torch.bfloat16])
def test_dynamic_quant_on_the_950(source, mode, axes, name, backend):
    x, smooth, top = normal(3, 64, 64, dtype=source), normal(64, dtype=source), LARGEST[name]
    v = x.float() * (smooth[:, None] if mode == "perchannel" else smooth).float()
    arguments, options = (array(x), array(smooth)), {"dst_type": name, "quant_mode": mode, "backend": backend}
    scale = v.abs().amax(axes, keepdim=True) * torch.tensor(1 / top)
    assert_same(sim.dynamic_quant_v2(*arguments, is_symmetrical=True, **options), [converted(v / scale, name), scale])
    hi, lo = v.amax(axes, keepdim=True), v.amin(axes, keepdim=True)
    scale = (hi - lo) * torch.tensor(1 / (255 if name == "int8" else 2 * top))
    offset = top - hi / scale
    assert_same(sim.dynamic_quant_v2(*arguments, **options), [converted(v / scale + offset, name), scale, offset])


def test_dynamic_quant_on_a2(backend):
    x = normal(200, 128, dtype=torch.float16)
    v, options = x.float(), {"chip": "ascend910b", "backend": backend}
    amax, hi, lo = v.abs().amax(1, keepdim=True), v.amax(1, keepdim=True), v.amin(1, keepdim=True)
    y = converted(v * (torch.full_like(amax, 127) / amax), "int8")
    assert_same(sim.dynamic_quant(array(x), **options), [y, amax * torch.tensor(1 / 127)])
    scale = (hi - lo) / torch.full_like(hi, 255)
    offset = 127 - hi / scale
    y = converted(v * (torch.ones_like(scale) / scale) + offset, "int8")
    assert_same(sim.dynamic_quant_v2(array(x), **options), [y, scale, offset])


@pytest.mark.parametrize("name", LARGEST)
def test_static_quantizers(name, backend):
    x, scale, offset = normal(300, 96) * 40, normal(96), normal(2, 96)[0]
    arguments = array(x), array(scale), array(offset)
    y = sim.ascend_quant_v2(*arguments, dst_type=name, sqrt_mode=True, backend=backend)
    assert_same([y], [converted(x * (scale * scale) + offset, name)])
    assert_same([sim.quantize(*arguments, dtype=name, backend=backend)], [converted(x / scale + offset, name)])


@pytest.mark.parametrize(("name", "scale_type"), [("float16", torch.float32), ("bfloat16", torch.bfloat16)])
def test_dequantizers(name, scale_type, backend):
    scale, bias, per_row = normal(96, dtype=scale_type), normal(2, 96, dtype=scale_type)[0], normal(300) / 2**16
    x, target = (normal(300, 96) * 2**25).to(torch.int32), getattr(torch, name)
    y = sim.dequant_bias(*map(array, (x, scale, per_row, bias)), output_dtype=name, backend=backend)
    assert_same([y], [(x.float() * scale.float() * per_row[:, None] + bias.float()).to(target)])
    x = torch.from_numpy(x.numpy().astype(np.int8))
    y = sim.ascend_anti_quant_v2(*map(array, (x, scale, bias)), dst_type=name, backend=backend)
    assert_same([y], [((x.float() + bias.float()) * scale.float()).to(target)])
