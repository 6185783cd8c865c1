"""Under Verilator, the package's masks are those of the steps, for the profiles that `dpi --profile` writes."""

from dataclasses import replace

import numpy as np

import ascend_sim as sim
from ascend_sim.calls.settling import derived_masks
from ascend_sim.chips.chip import ASCEND910B, ASCEND950
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import constant, profile_struct
from ascend_sim.operators import bind
from tests import c_requests
from tests.native.fitted_calls import fitted_samples
from tests.rtl.dpi_builds import run, verilate

BENCH = """\
module tb;
  import ascend_sim_pkg::*;
{constants}
  asim_codes in0, in1, in2, in3, out0, out1, out2;
  asim_profile changed;

  function automatic asim_codes read(string file, int count);
    asim_codes codes = new[count];
    longint unsigned code;
    int opened;
    opened = $fopen(file, "r");
    for (int i = 0; i < count; i++) if ($fscanf(opened, "%h", code) == 1) codes[i] = code;
    $fclose(opened);
    return codes;
  endfunction

  function automatic void show(asim_codes flags);
    for (int i = 0; i < flags.size(); i++) $write("%0d", flags[i]);
    $display;
  endfunction

  initial begin
{statements}
    changed = asim_builtin_profile(ASIM_ASCEND950);
    for (int closed = 0; closed < 2; closed++) begin
      changed.later.answered_chip[5'(ASIM_QUESTION_CAST_NAN_CODE)] = closed[0];
      changed.later.answered_chip[5'(ASIM_QUESTION_FIXPIPE_NAN_CODE)] = closed[0];
      $display("%0d%0d", asim_cast_settled_one(changed, TO_FLOAT16, 64'h7FC00000),
               asim_fixpipe_settled_one(changed, UNSCALED, 32'h7FC00000, 0));
    end
    $finish;
  end
endmodule
"""
CONFIGS = """\
localparam asim_cast_config TO_FLOAT16 = '{source: ASIM_FLOAT32, target: ASIM_FLOAT16, round_mode: 1, saturate: 0};
localparam asim_fixpipe_config UNSCALED = '{source: ASIM_FLOAT32, target: ASIM_FLOAT16, round_mode: 1, default: 0};"""


def request_of(call):
    requests = []
    c_requests.compute(
        call, lambda request, *_: requests.append(request) or [np.zeros(y.shape) for y in request.outputs]
    )
    return requests[0]


def one_call_of_each_function():
    """With both settled elements and others; and with answered questions, if there is such a call."""
    deq = bind("cast", {"x": np.int32([1, 2049])}, {"dtype": "float16", "deq_scale": 3, "saturate": False}, ASCEND910B)
    tiny = np.float32([[2.0**-110, 2.0**-127] * 16])
    mx = bind("dynamic_mx_quant", {"x": tiny}, {"dst_type": "e5m2"})
    samples = [call for call, _, settled in fitted_samples() if 0 < settled["y"].mean() < 1]
    samples.sort(key=lambda call: bool(call.chip.measured))
    return {request_of(call).function.removesuffix("_with"): call for call in (*samples, deq, mx)}


def test_every_mask_through_the_package(tmp_path):
    chosen = one_call_of_each_function()
    assert {f"asim_{name}_settled" for name in chosen} | {"asim_dot_settled"} >= {
        name for name in dir(lib) if name.endswith("_settled")
    }
    constants, statements, expected = [CONFIGS], [], []
    for name, call in chosen.items():
        request = request_of(call)
        constants.append(sim.chip_constant(call.chip, name=f"FOR_{name}", profile=True))
        for i, codes in enumerate(request.inputs):
            words = [] if codes is None else codes.ravel().tolist()
            (tmp_path / f"{name}{i}.hex").write_text("".join(f"{word:x}\n" for word in words))
            statements.append(f'in{i} = read("{name}{i}.hex", {len(words)});')
        config = ["{" + ", ".join(f"32'd{int(field)}" for field in request.config) + "}"] * bool(request.config)
        # The package takes these counts from its arrays.
        numbers = request.numbers[: -1 if name.startswith(("cast", "fixpipe")) else None]
        inputs = [f"in{i}" for i in range(len(request.inputs))]
        outputs = [f"out{i}" for i in range(len(request.outputs))]
        arguments = ", ".join([f"FOR_{name}", *config, *(str(int(number)) for number in numbers), *inputs])
        if len(outputs) == 1:
            statements.append(f"out0 = asim_{name}_settled({arguments});")
        else:
            statements.append(f"asim_{name}_settled({arguments}, {', '.join(outputs)});")
        statements += [f"show({output});" for output in outputs]
        expected += ["".join(np.where(mask.open, "0", "1").ravel()) for mask in derived_masks(call, "numpy").values()]
    (tmp_path / "tb.sv").write_text(BENCH.format(constants="\n".join(constants), statements="\n".join(statements)))
    printed = run([verilate(tmp_path, "tb.sv")], tmp_path).stdout.splitlines()
    assert printed[: len(expected) + 2] == [*expected, "00", "11"]


def test_the_headers_questions_are_the_packages_in_their_order():
    assert [constant("question", name) for name in QUESTIONS] == list(range(len(QUESTIONS)))
    for number, name in enumerate(QUESTIONS):
        later = profile_struct(replace(ASCEND950, measured=frozenset({name}))).later
        assert later.answered_later << 32 | later.answered_chip == 1 << number


def test_the_built_in_profiles_have_answered_what_pythons_have():
    for chip in (ASCEND950, ASCEND910B):
        built_in = ffi.new("asim_profile *")
        assert lib.asim_builtin_profile(constant(chip.name), built_in) == lib.ASIM_OK
        assert ffi.buffer(built_in)[:] == ffi.buffer(profile_struct(chip))[:]
