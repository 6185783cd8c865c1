"""Single tensors from CANN's and ATB's dumps."""

import itertools

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import command
from tests.dump_files import DUMP_TYPES, atb_dump, cann_dump, entry, normal

X = normal((2, 3))


@pytest.fixture
def load(tmp_path):
    def load(data, *arguments, **options):
        (path := tmp_path / "Cast.node.1.2.3").write_bytes(data)
        return sim.load_tensor(path, *arguments, **options)

    return load


def test_inputs_come_first_and_an_entry_may_own_more_than_its_shape_needs(load):
    data = cann_dump([entry(X, data=X.tobytes() + b"\xaa" * 5), np.int32(7)], [-X], workspace=b"work")
    assert [load(data, name=name).tolist() for name in ("input.0", "input.1", "output.0")] == [
        X.tolist(),
        7,
        (-X).tolist(),
    ]
    for name in (None, "output.1"):
        with pytest.raises(sim.InvalidFile, match=r"input\.0, input\.1, output\.0"):
            load(data, name=name)


@pytest.mark.parametrize("dtype", DUMP_TYPES)
def test_the_dumps_own_numbering_of_types(load, dtype):
    data = cann_dump([entry(np.zeros(8, np.uint8), data_type=DUMP_TYPES[dtype], shape=[1])], [])
    assert load(data, name="input.0").dtype == sim.dtype(dtype)


def test_raw_bytes_need_a_dtype_and_nibbles_are_unpacked(load):
    data = cann_dump([entry(X, data_type=0), entry(np.uint8([0x21, 0x0F]), data_type=28, shape=[3])], [])
    with pytest.raises(sim.InvalidFile, match="give its dtype"):
        load(data, name="input.0")
    assert load(data, "float16", name="input.0").tolist() == X.tolist()
    assert load(data, name="input.1").astype(int).tolist() == [1, 2, -1]


MATRIX = np.arange(20 * 40, dtype=np.int32).reshape(20, 40)
FRACTALS = np.zeros((5, 2, 16, 8), np.int32)
for i, j in itertools.product(range(20), range(40)):
    FRACTALS[j // 8, i // 16, i % 16, j % 8] = MATRIX[i, j]


def test_a_blocked_matrix_is_undone_with_the_files_own_c0(load):
    assert np.array_equal(load(cann_dump([entry(FRACTALS, format=29, original=[20, 40])], []), name="input.0"), MATRIX)
    atb = atb_dump(FRACTALS.tobytes(), 3, [1, 5, 32, 8], format=29)
    assert np.array_equal(load(atb, None, [20, 40]), MATRIX)
    with pytest.raises(sim.InvalidFile, match="give its logical shape"):
        load(atb)
    with pytest.raises(sim.InvalidFile, match="would be stored as"):
        load(cann_dump([entry(FRACTALS, format=29, original=[40, 20])], []), name="input.0")


def test_the_order_of_a_blocked_inputs_axes_is_never_guessed(load):
    def dump(nhwc):
        blocks = np.pad(nhwc, [(0, 0)] * 3 + [(0, 16 - nhwc.shape[3])])[:, np.newaxis]
        return cann_dump([entry(blocks, format=3, original=nhwc.shape)], [])

    assert np.array_equal(load(dump(clear := normal((1, 2, 4, 3))), name="input.0"), clear)
    with pytest.raises(sim.InvalidFile, match="NCHW or NHWC"):
        load(dump(normal((1, 3, 3, 3))), name="input.0")


def test_an_atb_tensor_may_hold_any_byte(load):
    data = b"\n$End=1\n"
    for file in (atb_dump(data, 2, [2, 4]), b"dtype=2\ndims=2,4\n$End=1\n" + data):
        assert (load(file).shape, load(file).tobytes()) == ((2, 4), data)
        for damaged, cause in ((file[:-1], "too short"), (file + b"\0", "too long"), (file[:20], "End=1")):
            with pytest.raises(sim.InvalidFile, match=cause):
                load(damaged)
    with pytest.raises(sim.InvalidFile, match=r"another file: 'intensor0\.bin'"):
        load(b"$Version=1.0\ndtype=2\ndims=2\ndata=intensor0.bin\n$End=1\n")


@pytest.mark.parametrize(("sign", "status"), [(1, 0), (-1, 1)])
def test_as_inputs_and_results_of_check(tmp_path, sign, status):
    x, y = normal((2, 3), np.float32), sign * X
    (cann := tmp_path / "Cast.node.1.2.3").write_bytes(cann_dump([x], [y]))
    (tmp_path / "intensor0.bin").write_bytes(atb_dump(x.tobytes(), 0, x.shape))
    (tmp_path / "outtensor0.bin").write_bytes(atb_dump(y.tobytes(), 1, y.shape))
    cast = "check", "cast", "--attr", "dtype=float16", "--attr", "saturate=false"
    assert command(*cast, "--in", f"x={cann}#input.0", "--got", f"y={cann}#output.0").exit_code == status
    atb = "--in", f"x={tmp_path}/intensor0.bin", "--got", f"y={tmp_path}/outtensor0.bin"
    assert command(*cast, *atb).exit_code == status
