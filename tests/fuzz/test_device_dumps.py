"""Any CANN or ATB dump gives a tensor, a judged call or a refusal."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import ascend_sim as sim
from tests.dump_files import atb_dump, cann_dump, entry, normal
from tests.fuzz.mutations import SHAPES, damaged, fewer_examples, outcome

X = normal((2, 3))
Y, SCALE = sim.dynamic_quant(X)
sizes = st.sampled_from([0, 1, 2, 3, 12, 16, 32, 2**31, 2**63, 2**64 - 1])
shapes = st.sampled_from([*SHAPES, [2, 3], [1, 1, 16, 16], [1, 1, 1, 1, 16], [1, 3, 1, 1]]) | st.lists(
    sizes, max_size=6
)
changes = st.fixed_dictionaries(
    {},
    optional={
        "data_type": st.integers(0, 41),
        "format": st.sampled_from([0, 2, 3, 4, 27, 29, 32, 33, 50, 99, 2**64 - 1]),
        "shape": shapes,
        "original": shapes,
        "groups": sizes,
        "data": st.sampled_from([0, 12, 512]).map(bytes),
    },
)


def entries(*tensors):
    each = [st.just(tensor) | changes.map(lambda change, t=tensor: entry(t, **change)) for tensor in tensors]
    return st.tuples(*each).map(list) | st.lists(st.one_of(st.none(), *each), max_size=4)


attrs = st.dictionaries(st.sampled_from(["axis", "strides", "round_mode"]), st.sampled_from(["", "1", "[[1]]", "{}"]))
cann_files = damaged(cann_dump([X], [Y, SCALE])) | st.builds(cann_dump, entries(X), entries(Y, SCALE), attrs)
dtypes = st.sampled_from([None, None, "float16", "int4"])
logical_shapes = st.sampled_from([None, None, [2, 3], [], [2**33], [1, 3, 1, 1]])


def load(path, data, dtype, shape, name=None):
    path.write_bytes(data)
    if (tensor := outcome(sim.load_tensor, path, dtype, shape, name=name)) is not None:
        assert shape is None or list(tensor.shape) == shape
        assert dtype is None or tensor.dtype == sim.dtype(dtype)


@given(cann_files, dtypes, logical_shapes, st.sampled_from(["input.0", "output.0", "output.1"]))
def test_a_tensor_of_a_cann_dump(folder, data, dtype, shape, name):
    load(folder / "dump", data, dtype, shape, name)


@fewer_examples(2)
@given(cann_files, st.sampled_from(["DynamicQuant", "DynamicQuant", "Cast", "AscendQuantV2", "QuantConv3D"]))
def test_a_cann_dump_is_judged_or_accounted_for(folder, data, op_type):
    (path := folder / f"{op_type}.node.1.2.3").write_bytes(data)
    trace = outcome(sim.load_trace, path)
    assert len(trace.calls) + sum(trace.unmodelled.values()) == 1
    if outcome(trace.check).passed:
        assert trace.calls[0].size


atb_files = st.builds(
    atb_dump, st.sampled_from([0, 12, 512]).map(bytes), st.integers(-1, 42), shapes, st.integers(0, 55)
)


@given(damaged(atb_dump(X.tobytes(), 1, X.shape)) | atb_files, dtypes, logical_shapes)
def test_an_atb_tensor(folder, data, dtype, shape):
    load(folder / "intensor0.bin", data, dtype, shape)


def test_the_dumps_are_sound_before_they_are_damaged(folder):
    (path := folder / "DynamicQuant.node.1.2.3").write_bytes(cann_dump([X], [Y, SCALE]))
    assert sim.load_trace(path).check().passed
    path.write_bytes(atb_dump(X.tobytes(), 1, X.shape))
    assert np.array_equal(sim.load_tensor(path), X)
