"""`record`, on the stand-in for torch_npu."""

import threading
import tracemalloc
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import ascend_sim as sim
from ascend_sim.torch import record, using_chip
from tests.peers.stand_in import kernels, torch_npu, transformer
from tests.peers.test_torch import bits, integers
from tests.peers.test_torch_layers import packed

pytestmark = pytest.mark.filterwarnings("ignore:no call was recorded")
X = torch.randn(4, 64, generator=torch.Generator().manual_seed(0)).bfloat16()
SCALES, CODES = torch.linspace(0.01, 0.3, 64), integers(-128, 127, 64, 64).to(torch.int8)
GRAD_MODES = [nullcontext, torch.no_grad, torch.inference_mode]


def quantize():
    return torch_npu.npu_dynamic_quant(X)


def every_function():
    y, scale = quantize()
    torch_npu.npu_dynamic_quant_asymmetric(X, smooth_scales=X[0])
    torch_npu.npu_quantize(X.float(), SCALES, CODES[0], torch.quint8)
    torch_npu.npu_quantize(X, X[0], X[1], torch.qint8, div_mode=False)
    torch_npu.npu_anti_quant(y, SCALES, offset=SCALES, dst_dtype=torch.bfloat16)
    sums = torch_npu.npu_quant_matmul(y, CODES.T, SCALES, output_dtype=torch.int32)
    torch_npu.npu_dequant_bias(sums, SCALES, scale, sums[0])
    torch_npu.npu_quant_matmul(y, CODES, SCALES / 64, offset=SCALES * 99)
    torch_npu.npu_quant_matmul(y, CODES, SCALES, bias=sums[0], output_dtype=torch.float16)
    words = torch_npu.npu_trans_quant_param(SCALES[:4])
    torch_npu.npu_quant_conv2d(CODES.view(1, 16, 16, 16), y.view(4, 16, 2, 2), words, 2, [1, 0], output_dtype=5)
    torch_npu.npu_dynamic_block_quant(X, dst_type=24)
    torch_npu.npu_anti_mx_quant(*torch_npu.npu_dynamic_mx_quant(X, dst_type=292))
    torch_npu.npu_dtype_cast(X, torch.float8_e4m3fn)


@pytest.fixture
def library():
    with torch.library._scoped_library("npu", "FRAGMENT") as fragment:
        yield fragment


@pytest.fixture
def npu(monkeypatch):
    """torch_npu's global state."""
    state = SimpleNamespace(matmul=SimpleNamespace(allow_hf32=False, cube_math_type=None))
    monkeypatch.setattr(torch, "npu", state, raising=False)
    return state


class Device(TorchDispatchMode):
    """Other kernels, below the recorder."""

    def __init__(self, **kernels):
        super().__init__()
        self.kernels = kernels

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        return self.kernels.get(func.overloadpacket.__name__, func)(*args, **(kwargs or {}))


@pytest.mark.parametrize("grad_mode", GRAD_MODES)
def test_every_function_is_judged(grad_mode):
    with grad_mode(), record() as trace:
        every_function()
    assert [name for name in trace.unmodelled if "npu" in name] == []
    assert (len(trace.calls), trace.check().exit_code) == (15, 0)
    assert [call.name for call in trace.calls[:2]] == ["0001.npu_dynamic_quant", "0002.npu_dynamic_quant_asymmetric"]
    assert trace.calls[0].inputs["x"].tobytes() == bytes(bits(X)[2])


def test_one_wrong_bit_fails_every_function():
    def spoiled(function):
        def kernel(*args, **kwargs):
            results = function(*args, **kwargs)
            last = results[-1] if isinstance(results, tuple) else results
            last[(0,) * last.ndim][None].view(torch.uint8)[0] ^= 1
            return results

        return kernel

    with Device(**{name: spoiled(getattr(torch_npu, name)) for name in torch_npu.SCHEMAS}), record() as trace:
        every_function()
    assert [case.mismatches for case in trace.check().cases] == [1] * 15


@pytest.mark.parametrize("grad_mode", GRAD_MODES)
def test_calls_inside_nested_operators_that_overwrite_their_input(grad_mode):
    def inner(x):
        x.copy_(torch_npu.npu_dynamic_quant(x)[0].zero_())

    with torch.library._scoped_library("wrapping", "DEF") as wrapping:
        wrapping.define("inner(Tensor(a!) x) -> ()")
        wrapping.define("outer(Tensor[] xs) -> Tensor")
        wrapping.define("idle(Tensor x) -> Tensor")
        wrapping.impl("inner", inner, "CPU")
        wrapping.impl("outer", lambda xs: torch.ops.wrapping.inner(xs[0]) or xs[0] + 1, "CompositeExplicitAutograd")
        wrapping.impl("idle", torch.neg, "CPU")
        with grad_mode(), record() as trace:
            y = torch.ops.wrapping.idle(torch.ops.wrapping.outer([X.clone()]))
    assert y.unique().tolist() == [-1]
    assert (len(trace.calls), trace.check().passed) == (1, True)
    assert trace.calls[0].inputs["x"].tobytes() == bytes(bits(X)[2])
    assert [name for name in trace.unmodelled if "wrapping" in name] == ["wrapping.idle"]


def test_results_and_gradients_do_not_change():
    @torch.library.custom_op("trained::square", mutates_args=())
    def square(x: torch.Tensor) -> torch.Tensor:
        return x @ x.T

    square.register_autograd(lambda _, grad: grad.float() @ X.float())

    def step():
        torch.manual_seed(0)
        layer = nn.Linear(64, 64)
        with torch.autocast("cpu"):
            y = square(nn.functional.dropout(layer(X.float())).float())
        y.sum().backward()
        return bits(y.detach()), bits(layer.weight.grad), torch.rand(1)

    with record(device="cpu") as trace:
        recorded = step()
    assert recorded == step()
    assert {call.op for call in trace.calls} == {"cast", "fixpipe", "mmad"}


def test_arguments_are_matched_by_name_and_defaults_come_from_the_schema(library):
    library.define("npu_dynamic_quant.old(Tensor input, *, ScalarType? dst_type=None) -> (Tensor, Tensor)")
    library.define("npu_dynamic_block_quant.new(Tensor x, int dst_type=24, int novelty=0) -> (Tensor, Tensor)")
    library.impl("npu_dynamic_quant.old", lambda x, dst_type: kernels.npu_dynamic_quant(x, dst_type=24), "CPU")
    library.impl("npu_dynamic_block_quant.new", lambda x, *_: kernels.npu_dynamic_block_quant(x, dst_type=24), "CPU")
    with record() as trace:
        torch_npu.npu_dynamic_quant.old(X, dst_type=torch.float8_e4m3fn)
        torch_npu.npu_dynamic_block_quant.new(X)
        torch_npu.npu_dynamic_block_quant.new(X, novelty=1)
    assert ([call.attrs["dst_type"] for call in trace.calls], trace.check().passed) == ([36, 36], True)
    assert trace.reasons == {"npu_dynamic_block_quant": "the argument novelty is not modelled"}


def test_what_is_not_judged_is_counted_with_its_reason(library):
    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
            return func(X)

    library.define("npu_grouped_matmul(Tensor x) -> Tensor")
    library.impl("npu_grouped_matmul", torch.clone, "CPU")
    wrapped = torch.Tensor._make_wrapper_subclass(Wrapper, X.shape, dtype=X.dtype)
    with record() as trace:
        torch.ops.npu.npu_grouped_matmul(torch.ops.npu.npu_grouped_matmul(X))
        torch_npu.npu_dynamic_quant(SCALES[None])
        torch_npu.npu_dynamic_block_quant(wrapped)
        torch_npu.npu_dtype_cast(X, torch.bfloat16)
        torch.mm(X, X.T)
        torch_npu.npu_dynamic_mx_quant(nn.Parameter(X, False), dst_type=24)
    expected = {"npu_grouped_matmul": "not modelled", "npu_dynamic_quant": "float32", "npu_dtype_cast": "a copy"}
    expected |= {"npu_dynamic_block_quant": "subclass", "aten.mm": "on the npu"}
    assert trace.unmodelled == dict.fromkeys(expected, 1) | {"npu_grouped_matmul": 2}
    assert all(words in trace.reasons[kind] for kind, words in expected.items())
    assert ([call.op for call in trace.calls], trace.check().passed) == (["dynamic_mx_quant"], True)


def failing_copy(*_, **__):
    raise RuntimeError("the copy failed")


def test_the_recorders_failure_stays_out_of_the_model_and_the_models_gets_through():
    with Device(npu_dynamic_quant=lambda x: (x, x)), record() as odd:
        quantize()
    with Device(to=failing_copy), record() as uncopied:
        y, _ = quantize()
    assert bits(y) == bits(quantize()[0])
    assert "the copy failed" in uncopied.reasons["npu_dynamic_quant"]
    assert all(trace.check().not_judged[0].undecided for trace in (odd, uncopied))
    with pytest.raises(NotImplementedError), record() as trace:  # noqa: PT012
        quantize()
        torch_npu.npu_dynamic_mx_quant(X)
    quantize()
    assert len(trace.calls) == 1


def test_fractal_nz():
    weight, nibbles, y = CODES.clone(), CODES.view(torch.int32), quantize()[0]
    result = torch_npu.npu_quant_matmul(y, weight, SCALES)

    def copy(tensor, *_, **__):
        return failing_copy() if tensor is weight else tensor.clone()

    for acl_format, status in ((29, 0), (2, 2)):
        device = Device(to=copy, get_npu_format=lambda _, number=acl_format: number, npu_quant_matmul=lambda *_: result)
        with device, record() as trace:
            torch_npu.npu_quant_matmul(y, weight, SCALES)
        assert trace.check().exit_code == status
    with Device(get_npu_format=lambda _: 29, npu_quant_matmul=lambda *_, **__: X), record() as trace:
        torch_npu.npu_quant_matmul(nibbles, nibbles, SCALES, output_dtype=5)
    assert "scrambled" in trace.reasons["npu_quant_matmul"]


def test_a_packed_axis_is_read_from_the_devices_strides():
    a, b = integers(-8, 7, 2, 16), integers(-8, 7, 16, 3)
    weight = torch.cat([packed(b.T)] * 2, 1)[:, :2].T  # not dense, so its copy has other strides
    operands, y = (packed(a), weight, torch.ones(1)), (a @ b).half()
    with Device(npu_quant_matmul=lambda *_, **__: y), record() as trace:
        torch_npu.npu_quant_matmul(*operands, output_dtype=5)
    assert trace.check().passed


def test_a_run_that_shows_no_call_is_warned_of(npu):
    with pytest.warns(UserWarning, match="Other threads"), record() as trace:  # noqa: PT031
        (thread := threading.Thread(target=quantize)).start()
        thread.join()
        npu.is_current_stream_capturing = lambda: True
        quantize()
    assert (trace.unmodelled, trace.check().exit_code) == ({"npu_dynamic_quant": 1}, 2)
    assert "captured" in trace.reasons["npu_dynamic_quant"]


def test_the_chip_is_the_adapters_and_is_compared_with_the_device(npu):
    npu.get_soc_version = lambda: 222
    with using_chip("ascend910b"), record() as trace:
        assert trace.chip.name == "ascend910b"
    with pytest.warns(UserWarning, match="SoC version is 222"), record():
        quantize()


def test_a_compiled_function_runs_eagerly():
    compiled = torch.compile(lambda x: torch.ops.npu.npu_dynamic_quant(x), fullgraph=True, backend="eager")
    with record() as trace:
        compiled(X)
    assert trace.check().passed


@pytest.mark.parametrize(
    ("limits", "numbers"),
    [
        ({"op": "npu_quantize"}, [1, 5]),
        ({"op": ["AscendQuantV2", "npu_dynamic_*"]}, [1, 3, 5, 7]),
        ({"op": "dynamic_quant"}, [3, 7]),
        ({"module": "mlp"}, [5, 6, 7, 8]),
        ({"module": ["*.out", "*.down"], "op": "quant_batch_matmul", "limit": 1}, [4]),
        ({"limit": 3}, [1, 2, 3]),
    ],
)
def test_limits(limits, numbers):
    model, x = transformer.build("w8a8")
    with record(**limits) as trace:
        model(x)
    assert [int(call.name[:4]) for call in trace.calls] == numbers
    assert sum(count for kind, count in trace.unmodelled.items() if kind.startswith("npu")) == 8 - len(numbers)


@pytest.mark.parametrize("limits", [{"op": "softmax"}, {"module": 3}, {"limit": -1}, {"device": "npu:0:0"}])
def test_a_slip_in_the_limits_is_refused(limits):
    with pytest.raises(sim.InvalidArgument, match=next(iter(limits))), record(**limits):
        pass


def test_a_weight_is_stored_once_and_memory_stays_flat():
    weight, rows = integers(-9, 9, 256, 256).to(torch.int8), integers(-9, 9, 60, 1, 256).to(torch.int8)
    with record() as trace:
        for step, row in enumerate(rows):
            if step == 10:
                tracemalloc.start()
            weight.data[0, 0] = step // 30
            torch_npu.npu_quant_matmul(row, weight.clone(), SCALES[:1], output_dtype=torch.int32)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 50 * weight.numel() / 5
    assert len({call.inputs.stored["x2"] for call in trace.calls}) == 2
    assert trace.check().passed


@pytest.mark.parametrize("grad_mode", GRAD_MODES)
def test_float_matmuls_and_casts_on_the_device(grad_mode):
    a, b, bias = (integers(-9, 9, *shape).half() for shape in ((3, 8), (8, 5), (5,)))
    with grad_mode(), record(device="cpu") as trace:
        nn.functional.linear(a, b.T, bias)
        torch.matmul(a.float(), b.to(torch.float32))
        torch.mm(a, b, out=torch.empty(3, 5, dtype=a.dtype))
        bias[None].clone().addmm_(a[:1], b)
    assert [call.op for call in trace.calls] == ["fixpipe", "cast", "cast", "mmad", "fixpipe", "fixpipe"]
    assert trace.check().passed
    wrong = a @ b + 1
    with Device(mm=lambda *_: wrong), record(device="cpu") as trace:
        torch.mm(a, b)
    assert (trace.check().exit_code, trace.check().first_finding) == (1, None)


@pytest.mark.parametrize(
    ("m", "k", "n", "dtype", "hf32", "is_judged"),
    [
        (1, 1, 1, torch.half, False, False),
        (1, 3840, 1, torch.half, False, True),
        (1, 3841, 1, torch.half, False, False),
        (4096, 4096, 1, torch.half, False, False),
        (4097, 4096, 1, torch.half, False, True),
        (2304, 4096, 512, torch.half, False, False),
        (1, 1024, 1, torch.float, False, True),
        (1, 1025, 1, torch.float, False, False),
        (1, 1792, 1, torch.float, True, True),
        (1, 1793, 1, torch.float, True, False),
    ],
)
def test_a_sum_that_may_be_split_is_not_judged(npu, m, k, n, dtype, hf32, is_judged):
    npu.matmul.allow_hf32, zero = hf32, torch.zeros(1, dtype=dtype)
    with Device(mm=lambda *_: zero.expand(m, n)), record(device="cpu") as trace:
        torch.mm(zero.expand(m, k), zero.expand(k, n))
    assert [call.attrs.get("hf32") for call in trace.calls] == ["round" if hf32 else None] * is_judged


def test_other_float_matmuls_are_not_judged(npu, monkeypatch):
    a = torch.ones(2, 2)
    with torch.inference_mode(), record(device="cpu") as trace:
        torch.matmul(a[None], a)
        torch.addmm(a, a, a)
        torch.addmm(a[0], a, a, alpha=2)
        npu.matmul.cube_math_type = 2
        torch.mm(a, a)
        npu.matmul.cube_math_type = None
        monkeypatch.setenv("VLLM_BATCH_INVARIANT", "1")
        torch.mm(a, a)
    monkeypatch.undo()
    with record("ascend910b", device="cpu") as on_a2:
        torch.mm(a, a)
    assert (trace.unmodelled, on_a2.unmodelled) == ({"aten.matmul": 1, "aten.addmm": 2, "aten.mm": 2}, {"aten.mm": 1})


@pytest.mark.parametrize(
    ("dtype", "y", "passes"),
    [
        (torch.half, [2.5, torch.inf], True),
        (torch.half, [2.5, 65504], True),
        (torch.half, [2.5, 0], False),
        (torch.int16, [2, 7], True),
        (torch.int16, [3, 32767], False),
    ],
)
def test_a_cast_may_saturate_or_not(dtype, y, passes):
    result = torch.tensor(y, dtype=dtype)
    with Device(npu_dtype_cast=lambda *_: result), record() as trace:
        torch_npu.npu_dtype_cast(torch.tensor([2.5, 70000]), dtype)
    assert trace.check().exit_code == (0 if passes else 1)
