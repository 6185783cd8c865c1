"""Where NumPy 1 and 2 differ. `make test-numpy1` runs these under the older one."""

import threading

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.base.limits import MAX_RANK
from ascend_sim.numbers.rounding import quietly
from ascend_sim.stimulus.stream import Stream
from tests.checking.dumping import write_dump
from tests.commands import command


def test_nested_calls_leave_the_callers_error_handling():
    with np.errstate(all="raise"):
        y = sim.cast(np.float32([1e30, np.inf]), "float16", saturate=False, backend="numpy")
        assert set(np.geterr().values()) == {"raise"}
    assert y.view(np.uint16).tolist() == [0x7C00, 0x7C00]


def test_overlapping_threads_each_keep_their_error_handling():
    meet, after = quietly(threading.Barrier(2, timeout=60).wait), {}

    def work(mode):
        with np.errstate(all=mode):
            meet()
            after[mode] = set(np.geterr().values())

    threads = [threading.Thread(target=work, args=[mode]) for mode in ("raise", "warn")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert after == {"raise": {"raise"}, "warn": {"warn"}}


@pytest.mark.parametrize("bound", [1, 1000, 2**32, 2**53 + 1, 2**64 - 1])
def test_a_scalar_bound_keeps_all_64_bits(bound):
    stream, index = Stream.named("bound"), np.arange(100, dtype=np.uint64)
    assert stream.below(index, bound).tolist() == [bits * bound >> 64 for bits in stream.bits(index).tolist()]


@pytest.mark.parametrize("rank", [1, 2, MAX_RANK])
def test_a_mismatch_is_traced_at_any_rank(tmp_path, rank):
    x = np.ones((2,) * min(rank, 2) + (1,) * (rank - 2), np.float32)
    x.flat[-1] = 1 + 3 * 2**-12  # three quarters of the way to the next float16
    (case,) = sim.run("cast", {"x": x}, {"dtype": "float16", "saturate": False}, out=tmp_path / "set").cases
    got = write_dump(tmp_path / "got", case, {"y": np.ones(x.shape, np.float16)})
    result = command("check", tmp_path / "set", "--got", got, "--explain")
    assert result.exit_code == 1
    assert ["conversion.write_code", "0x3C01", "0x3C00"] in [line.split()[:3] for line in result.output.splitlines()]
