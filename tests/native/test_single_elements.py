"""The functions of one element, which always run the general code, on the default readings."""

import numpy as np

from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import chip_struct, struct
from tests import c_requests
from tests.native.elementwise_calls import block_quants, casts, fixpipes, packings
from tests.random_calls import assert_same_codes


def _results(function, kinds, *arguments):
    outputs = [ffi.new(f"{kind} *") for kind in kinds]
    assert function(*arguments, *outputs) == lib.ASIM_OK
    return [output[0] for output in outputs]


def _setup(request, name):
    fields = (field for field, _ in ffi.typeof(name).fields)
    return chip_struct(request.chip), struct(name, **dict(zip(fields, request.config, strict=True)))


def _assert_element_by_element(calls, one):
    """one(request, inputs) gives the outputs for one element of each input."""

    def serve(request, *_):
        inputs = np.broadcast_arrays(*(0 if codes is None else codes for codes in request.inputs))
        rows = [one(request, *map(int, codes)) for codes in zip(*(codes.flat for codes in inputs), strict=True)]
        columns = zip(np.array(rows, np.uint64).T, request.outputs, strict=True)
        return [column.astype(f"u{(fmt.bits + 7) // 8}").reshape(shape) for column, (fmt, shape) in columns]

    for call in calls:
        assert_same_codes(call, c_requests.compute(call, serve), call.run("numpy"))


def test_cast():
    def one(request, x):
        return _results(lib.asim_cast_one, ["uint64_t"], *_setup(request, "asim_cast_config"), x)

    _assert_element_by_element(casts(np.random.default_rng(0), 40), one)


def test_packing():
    def one(request, scale, offset):
        return _results(lib.asim_pack_word, ["uint64_t"], request.numbers[0], scale, offset)

    rng = np.random.default_rng(1)
    _assert_element_by_element((call for _ in range(10) for call in packings(rng, 300)), one)


def test_fixpipe():
    def one(request, acc, word):
        return _results(lib.asim_fixpipe_one, ["uint32_t"], *_setup(request, "asim_fixpipe_config"), acc, word)

    _assert_element_by_element(fixpipes(np.random.default_rng(2), 40), one)


def test_block_quantization():
    for call in block_quants(np.random.default_rng(3), 50):
        row = call.with_inputs({"x": call.inputs["x"][:1, :1]})  # one block

        def serve(request, plan, tensors):
            (x,), setup = tensors, _setup(request, "asim_block_quant_config")
            amax = int((x & (1 << plan.source.bits - 1) - 1).max())
            pairs = [_results(lib.asim_block_quant_one, ["uint32_t"] * 2, *setup, amax, int(code)) for code in x.flat]
            y, scales = np.array(pairs, np.uint32).T
            return [y.astype(np.uint8).reshape(x.shape), np.unique(scales).reshape(1, 1, 1)]

        assert_same_codes(row, c_requests.compute(row, serve), row.run("numpy"))
