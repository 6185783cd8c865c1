"""`trace` on msprobe's dump.json, written here from the description of its format."""

import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ascend_sim as sim
from tests.commands import command
from tests.fuzz.mutations import damaged, mutated, outcome
from tests.peers.stand_in import torch_npu
from tests.peers.test_torch import integers
from tests.peers.test_torch_layers import packed

X = torch.randn(4, 64, generator=torch.Generator().manual_seed(0)).bfloat16()
QUANT, MATMUL = "NPU.npu_dynamic_quant.0.forward", "NPU.npu_quant_matmul.0.forward"


class Dump:
    def __init__(self, folder):
        self.folder, self.tensors, self.data = folder, folder / "dump_tensor_data", {}
        self.tensors.mkdir(parents=True)

    def described(self, value, name):
        if isinstance(value, list | tuple):
            return [self.described(each, f"{name}.{at}") for at, each in enumerate(value)]
        if isinstance(value, torch.dtype):
            return {"type": "torch.dtype", "value": str(value)}
        if not isinstance(value, torch.Tensor):
            return None if value is None else {"type": type(value).__name__, "value": value}
        torch.save(value if value.dtype == torch.float8_e4m3fn else value.contiguous(), self.tensors / f"{name}.pt")
        return {
            "type": "torch.Tensor",
            "dtype": str(value.dtype),
            "shape": list(value.shape),
            "data_name": f"{name}.pt",
        }

    def add(self, name, outputs, *args, **kwargs):
        self.data[name] = {
            "input_args": self.described(args, f"{name}.input"),
            "input_kwargs": {key: self.described(each, f"{name}.kwargs.{key}") for key, each in kwargs.items()},
            "output": self.described(outputs if isinstance(outputs, tuple) else [outputs], f"{name}.output"),
        }
        self.write()
        return outputs

    def call(self, name, *args, **kwargs):
        return self.add(name, getattr(torch_npu, name.split(".")[1])(*args, **kwargs), *args, **kwargs)

    def write(self):
        (self.folder / "dump.json").write_text(json.dumps({"task": "tensor", "data": self.data}))


def layer(folder):
    dump = Dump(folder)
    y, scale = dump.call(QUANT, X, dst_type=torch.int8, smooth_scales=None)
    dump.call(MATMUL, y, y.T, scale, pertoken_scale=scale, output_dtype=torch.float16)
    return dump


@pytest.fixture
def dump(tmp_path):
    return layer(tmp_path / "run")


def test_steps_come_in_order_and_only_the_wrong_call_fails(tmp_path):
    for step in (10, 9):
        dump = layer(tmp_path / f"step{step}" / "rank0")
        y, scale = dump.call("NPU.npu_dynamic_mx_quant.0.forward", X, dst_type=292)
        labels = {"scale_dtype": 293, "pertoken_scale_dtype": 293, "group_sizes": [1, 1, 32], "output_dtype": 15}
        dump.call("NPU.npu_quant_matmul.1.forward", y, y.T, scale.transpose(0, 1), pertoken_scale=scale, **labels)
        for name in ("Module.fc.Linear.forward.0", "Torch.add.3.forward", "NPU.npu_rms_norm.0.forward"):
            dump.add(name, X, X)
        (dump.folder / "stack.json").write_text("{}")
    torch.save(torch.zeros(4, 4).half(), dump.tensors / f"{MATMUL}.output.0.pt")
    trace = sim.load_trace(tmp_path)
    assert trace.unmodelled == {"Module": 2, "Torch.add": 2, "npu_rms_norm": 2}
    assert [case.exit_code for case in trace.check().cases] == [0, 1, 0, 0, 0, 0, 0, 0]
    result = command("trace", tmp_path)
    assert (result.exit_code, result.output.split()[3]) == (1, f"step9.rank0.{MATMUL}")


def test_one_index_as_an_editor_saves_it(dump):
    path = dump.folder / "dump.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b", ", b",\r\n"))
    report = sim.load_trace(path).check()
    assert (report.passed, [case.name for case in report.cases]) == (True, [QUANT, MATMUL])


@pytest.mark.parametrize("transposed", [False, True])
def test_the_shapes_tell_the_packed_axis(tmp_path, transposed):
    a, b = integers(-8, 7, 2, 16), integers(-8, 7, 16, 8)
    weight = packed(b.T).T if transposed else packed(b)
    Dump(tmp_path).add(MATMUL, (a @ b).half(), packed(a), weight, torch.ones(1), output_dtype=5)
    assert sim.load_trace(tmp_path).check().passed


def test_pairs_of_float4(tmp_path):
    x, scale = torch.tensor([[0xE4, 0x27]], dtype=torch.uint8), torch.tensor([[[0x7E, 0]]], dtype=torch.uint8)
    y = torch.tensor([[1, -2, 3, 0.5]]).bfloat16()
    Dump(tmp_path).add("NPU.npu_anti_mx_quant.0.forward", y, x.view(torch.float4_e2m1fn_x2), scale, src_type=296)
    assert sim.load_trace(tmp_path).check().passed


def test_a_given_attribute_replaces_the_recorded_one(dump):
    assert sim.load_trace(dump.folder, {"dynamic_quant_v2": {"dst_type_max": 7}}).calls[0].attrs["dst_type_max"] == 7
    slip = sim.load_trace(dump.folder, {"dynamic_quant_v2": {"quant_mode": "token"}})
    assert (slip.check().exit_code, "that you gave" in slip.reasons["npu_dynamic_quant"]) == (2, True)


def first_input(dump):
    return dump.tensors / f"{QUANT}.input.0.pt"


DAMAGE = {
    "No such file": lambda dump: first_input(dump).unlink(),
    "cut short": lambda dump: first_input(dump).write_bytes(first_input(dump).read_bytes()[:-30]),
    "dump.json says": lambda dump: torch.save(X.half(), first_input(dump)),
    "was not saved": lambda dump: dump.data[QUANT]["input_args"][0].pop("data_name"),
    "with no folder": lambda dump: dump.data[QUANT]["input_args"][0].update(data_name="../x.pt"),
    "lacks one of": lambda dump: dump.data[QUANT].pop("output"),
    "returned 1 tensors": lambda dump: dump.data[QUANT]["output"].pop(),
    "does not have the arguments": lambda dump: dump.data[QUANT]["input_args"].clear(),
    "neither a tensor nor": lambda dump: dump.data[QUANT]["input_kwargs"].update(dst_type=1),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named_and_the_other_call_is_judged(dump, cause):
    DAMAGE[cause](dump)
    dump.write()
    trace = sim.load_trace(dump.folder)
    assert cause in trace.reasons["npu_dynamic_quant"]
    assert (trace.check().exit_code, [case.exit_code for case in trace.check().cases]) == (2, [0])


@pytest.mark.parametrize("text", ["", '{"data": {', "[]", '{"data": []}', "[" * 9999])
def test_a_bad_index_spoils_no_other(dump, text):
    (dump.folder / "step1").mkdir()
    (dump.folder / "step1" / "dump.json").write_text(text)
    report = sim.load_trace(dump.folder).check()
    assert (report.exit_code, len(report.cases), report.not_judged[0].kind) == (2, 2, "dump.json")


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    return layer(tmp_path_factory.mktemp("fuzzed"))


@given(data=st.data())
def test_any_damage_gives_a_report(fuzzed, data):
    keys = ("bias", "offset", "group_sizes", "x1_dtype", "quant_mode", "chip", "value", "type")
    changed = mutated({"data": fuzzed.data}, keys).map(lambda tree: json.dumps(tree).encode())
    (fuzzed.folder / "dump.json").write_bytes(data.draw(changed | damaged(json.dumps({"data": fuzzed.data}).encode())))
    report = outcome(sim.load_trace, fuzzed.folder).check()
    assert report.exit_code in (0, 1, 2)
    assert all(text.encode() for text in (str(report), report.json(), report.junit()))
