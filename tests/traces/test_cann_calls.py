"""`trace` on CANN's operator dumps: what it infers, what it asks for, and what damage does."""

import re

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.calls.call import TensorType
from ascend_sim.chips.chip import CHIPS
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.operators import OPERATORS
from ascend_sim.traces.attribute_values import WITNESSES, names_the_output_type, values_of
from tests.commands import command, refusal
from tests.dump_files import cann_dump, entry, normal, write_call

X = normal((4, 256))


def asked(trace):
    return set(re.findall(r"--attr \w+\.(\w+)=", " ".join(trace.reasons.values())))


def write_quant(folder, wrong=False, **options):
    y, scale = sim.dynamic_quant(X)
    return write_call(folder, "DynamicQuant", [X], [y ^ np.int8(wrong), scale], **options)


def test_calls_come_in_order_of_time_and_only_the_wrong_one_fails(tmp_path):
    for node, time in (("a", 100), ("b", 99), ("c", 1000)):
        write_quant(tmp_path / node, wrong=node == "a", node=node, time=time)
    write_call(tmp_path, "Softmax", [X], [X])
    (tmp_path / "mapping.csv").write_text("a,b")
    trace = sim.load_trace(tmp_path)
    assert [call.name.split(".")[1] for call in trace.calls] == ["b", "a", "c"]
    assert trace.unmodelled == {"Softmax": 1, "other files": 1}
    report = trace.check()
    assert ([case.exit_code for case in report.cases], report.exit_code) == ([0, 1, 0], 1)


def test_types_and_shapes_give_what_they_can_and_the_rest_is_asked_for(tmp_path):
    outputs = sim.dynamic_block_quant(X, dst_type="hifloat8", round_mode="round", col_block_size=64, dst_type_max=15)
    path = write_call(tmp_path, "DynamicBlockQuant", [X], outputs)
    trace = sim.load_trace(path)
    assert (asked(trace), trace.check().exit_code) == ({"min_scale", "dst_type_max"}, 2)
    trace = sim.load_trace(path, {"DynamicBlockQuant": {"min_scale": 0, "dst_type_max": 15}})
    assert (trace.check().passed, trace.calls[0].attrs["col_block_size"]) == (True, 64)


@pytest.mark.parametrize(("columns", "missing"), [(64, set()), (256, {"col_block_size"})])
def test_a_block_size_is_needed_only_if_those_that_fit_differ(tmp_path, columns, missing):
    x = X[:, :columns]
    write_call(tmp_path, "DynamicBlockQuant", [x], sim.dynamic_block_quant(x, dst_type=2), attrs={"min_scale": "0"})
    trace = sim.load_trace(tmp_path)
    assert (asked(trace), trace.check().passed) == (missing, not missing)


def test_a_default_that_gives_the_devices_bits_is_still_asked_for(tmp_path):
    scale = normal(4, seed=1) * 40
    write_call(tmp_path, "AscendQuantV2", [X[:, :4], scale], [sim.ascend_quant_v2(X[:, :4], scale)])
    assert asked(sim.load_trace(tmp_path)) == {"sqrt_mode", "round_mode", "axis"}


def test_the_dumps_own_attribute_outranks_one_given_for_all_and_a_pattern_picks_files(tmp_path):
    for node, mode, attrs in (("a", "floor", {"round_mode": "floor"}), ("b", "ceil", {}), ("c", "trunc", {})):
        write_call(tmp_path, "Cast", [X], [sim.cast(X, "int8", round_mode=mode, saturate=True)], node, attrs=attrs)
    trace = sim.load_trace(
        tmp_path, {"cast": {"round_mode": "ceil", "saturate": True}, "*.c.*": {"round_mode": "trunc"}}
    )
    assert [call.attrs["round_mode"] for call in trace.calls] == ["floor", "ceil", "trunc"]


def test_a_slip_in_an_attribute_does_not_hide_a_call(tmp_path):
    write_quant(tmp_path)
    write_call(tmp_path, "Cast", [X], [X.astype(np.int8)])
    assert sim.load_trace(tmp_path, {"cast": {"round_mode": "nearest"}}).check().exit_code == 2
    for attrs in ({"cast": {"rounding": 1}}, {"kast": {}}, {"*.none.*": {}}, {"cast": 1}):
        with pytest.raises(sim.InvalidArgument):
            sim.load_trace(tmp_path, attrs)


def test_inputs_that_moved_up_are_named_by_validation_or_asked_for(tmp_path):
    x, scale, third = (X[:, :8] * 99).astype(np.int32), normal(8, np.float32, 1), normal(8, np.float32, 2)
    write_call(
        tmp_path / "clear", "DequantBias", [x, scale, third], [sim.dequant_bias(x, scale, None, third, output_dtype=1)]
    )
    trace = sim.load_trace(tmp_path / "clear")
    assert (list(trace.calls[0].inputs), trace.check().passed) == (["x", "weight_scale", "bias"], True)

    x, scale, third = x[:, :4], scale[:4], third[:4]
    y = sim.dequant_bias(x, scale, None, third, output_dtype=1)
    square = write_call(tmp_path / "square", "DequantBias", [x, scale, third], [y])
    assert asked(sim.load_trace(square)) == {"inputs"}
    assert sim.load_trace(square, {"dequant_bias": {"inputs": "x,weight_scale,bias"}}).check().passed
    assert sim.load_trace(write_call(tmp_path / "kept", "DequantBias", [x, scale, None, third], [y])).check().passed


@pytest.mark.parametrize(("kernel", "missing"), [(1, set()), (3, {"pads", "dilations"})])
def test_a_blocked_convolution(tmp_path, kernel, missing):
    x, w = ((normal(shape) * 40).astype(np.int8) for shape in ((1, 3, 2, 4, 4), (2, 3, 1, kernel, kernel)))
    words, strides = sim.trans_quant_param_v2(np.float32([0.5, 0.25])), {"strides": [1] * 5}
    y = sim.quant_conv3d(x, w, words, dtype=1, **strides)
    blocked = [
        entry(sim.to_layout(tensor, layout), format=number, original=tensor.shape)
        for tensor, layout, number in ((x, "NDC1HWC0", 32), (w, "FRACTAL_Z_3D", 33))
    ]
    write_call(tmp_path, "QuantConv3D", [*blocked, words], [y])
    assert asked(sim.load_trace(tmp_path)) == {"strides"}
    assert asked(sim.load_trace(tmp_path, {"quant_conv3d": strides})) == missing
    whole = strides | {"pads": [0] * 6, "dilations": [1] * 5}
    assert sim.load_trace(tmp_path, {"quant_conv3d": whole}).check().passed


@pytest.mark.parametrize("name", [name for name in OPERATORS if "." not in name])
def test_the_listed_values_hold_every_mode_of_an_operator(name):
    """Or a value that changes bits would go untried."""
    op = OPERATORS[name].op
    exempt = {*op.list_attributes, *op.own_attributes, *WITNESSES, "offset_x"}
    for call in (call for chip in CHIPS.values() for call in OPERATORS[name].calls(chip)):
        types = {key: TensorType(format_of(each), each.shape) for key, each in call.inputs.items()}
        for key, value in call.attrs.items():
            if key not in exempt and not names_the_output_type(key) and value not in values_of(key, types, call.chip):
                others = []
                for each in values_of(key, types, call.chip):
                    try:
                        others.append(call.with_inputs({}, **{key: each}).plan)
                    except sim.InvalidArgument:
                        continue
                assert call.plan in others, (key, value)


SOUND = cann_dump([X], sim.dynamic_quant(X))
DAMAGE = {
    "too short": SOUND[:-1],
    "too long": SOUND + b"\0",
    "header alone claims": b"\xff" * 7 + SOUND[7:],
    "only 0 bytes": b"",
    "Nano": b"\x5a" * 64,
    "damaged": SOUND[:13] + b"\xff" * 11 + SOUND[24:],
    "dump_mode": cann_dump([], sim.dynamic_quant(X)),
    "no output": cann_dump([X], []),
    "takes 8,589,934,592": cann_dump([entry(X, shape=[2**16, 2**16])], sim.dynamic_quant(X)),
    "format number 9": cann_dump([entry(X, format=9)], sim.dynamic_quant(X)),
    "the model has": cann_dump([X], sim.dynamic_quant(X[:2])),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_file_is_named_and_the_others_are_judged(tmp_path, cause):
    write_quant(tmp_path)
    (tmp_path / "DynamicQuant.bad.1.2.3").write_bytes(DAMAGE[cause])
    report = sim.load_trace(tmp_path).check()
    assert (report.exit_code, [case.exit_code for case in report.cases]) == (2, [0])
    assert cause in str(report)


@pytest.mark.parametrize("name", ["exception_info.2.14.2025", "DynamicQuant.n.1.2.3.0.0.1.2", "x.bin"])
def test_a_file_that_is_no_whole_call_keeps_the_run_from_passing(tmp_path, name):
    write_quant(tmp_path)
    (tmp_path / name).write_bytes(SOUND)
    assert sim.load_trace(tmp_path).check().exit_code == 2


def test_the_command(tmp_path):
    dumps, saved = tmp_path / "dumps", tmp_path / "saved"
    write_call(dumps, "Cast", [X * 9], [sim.cast(X * 9, "int8", round_mode="floor", saturate=True)])
    assert (result := command("trace", dumps)).exit_code == 2
    assert "--attr cast.round_mode=VALUE" in result.stdout
    assert command("trace", dumps, "--attr", "Cast.round_mode=floor").exit_code == 0
    options = "--attr", "cast.round_mode=rint", "--explain", "--save", saved, "--html", tmp_path / "page.html"
    assert (result := command("trace", dumps, *options)).exit_code == 1
    assert result.stdout.startswith("first failing call: Cast.node.7.2.1 (cast), call 1 of 1\n")
    assert 'class="strip"' in (tmp_path / "page.html").read_text()
    assert command("check", saved / "set", "--got", saved / "got").exit_code == 1
    assert "OP.NAME=VALUE" in refusal("trace", dumps, "--attr", "round_mode=rint")
    assert "among the dumps" in refusal("trace", dumps, "--json", dumps / "Cast.node.7.2.1")
    assert "no such file" in refusal("trace", tmp_path / "absent")
