import multiprocessing
import subprocess
import sys
import threading

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.base import threads as threads_module
from ascend_sim.base.threads import over_ranges, threaded_map
from ascend_sim.vectors import writer
from tests.commands import command, contents, flip_bit, refusal

LARGE_CASES = """
[[case]]
op = "dynamic_block_quant"
inputs.x = { dtype = "bf16", shape = [1100, 2000] }
[[case]]
op = "cast"
attrs = { dtype = "float16", saturate = false }
inputs.x = { dtype = "f32", shape = [4500000] }
"""


@pytest.fixture(autouse=True)
def uncapped():
    yield
    sim.set_threads(None)


def meet(count):
    """Returns only if that many threads work at once."""
    sim.set_threads(count)
    barrier = threading.Barrier(count, timeout=60)
    over_ranges(count, 1, lambda start, stop: barrier.wait())
    return list(threaded_map(lambda _: barrier.wait(), range(count)))


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize(("total", "least", "multiple"), [(0, 1, 1), (5, 9, 1), (1000, 1, 1), (1001, 10, 64)])
def test_ranges_cover_everything_once_within_the_cap(threads, total, least, multiple):
    sim.set_threads(threads)
    seen = []
    over_ranges(total, least, lambda *span: seen.append((*span, threading.get_ident())), multiple)
    assert sorted(index for start, stop, _ in seen for index in range(start, stop)) == list(range(total))
    assert all(start % multiple == 0 for start, _, _ in seen)
    assert len({thread for _, _, thread in seen}) <= threads


def test_threads_work_at_once_in_a_forked_child_too():
    assert sorted(meet(4)) == [0, 1, 2, 3]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert sorted(pool.apply_async(meet, [4]).get(timeout=120)) == [0, 1, 2, 3]


def test_results_keep_their_order_and_errors_arrive():
    sim.set_threads(3)
    assert list(threaded_map(abs, range(0, -50, -1))) == list(range(50))
    with pytest.raises(ZeroDivisionError):
        list(threaded_map(lambda item: 1 / item, range(-9, 9)))
    with pytest.raises(ZeroDivisionError):
        over_ranges(12, 1, lambda start, stop: 1 / (start - 7))


def test_the_cap(monkeypatch, tmp_path):
    monkeypatch.setenv("ASCEND_SIM_THREADS", "5")
    assert sim.thread_count() == 5
    sim.set_threads(3)
    assert sim.thread_count() == 3
    assert "threads is 0; allowed: 1 to" in refusal("gen", "smoke", "-o", tmp_path / "set", "--threads", "0")
    monkeypatch.setenv("ASCEND_SIM_THREADS", "many")
    assert "ASCEND_SIM_THREADS is 'many'" in refusal("gen", "smoke", "-o", tmp_path / "set")


def test_neither_threads_nor_mapped_outputs_change_a_set(tmp_path, monkeypatch):
    (spec := tmp_path / "spec.toml").write_text(LARGE_CASES)
    assert command("gen", spec, "-o", tmp_path / "one", "--threads", "1").exit_code == 0
    monkeypatch.setattr(writer, "_MAP_FROM_ELEMENTS", 1)
    assert command("gen", spec, "-o", tmp_path / "five", "--threads", "5").exit_code == 0
    assert contents(tmp_path / "five") == contents(tmp_path / "one")

    case = sim.open_set(tmp_path / "five").cases[1]
    right = int(case.outputs["y"].view(np.uint16)[4_400_000])
    flip_bit(case.path_of(case.entry.outputs["y"].file), byte=2 * 4_400_000)
    (mismatch,) = sim.check(tmp_path / "five").cases[1].outputs[0].first
    assert (mismatch.index, mismatch.expected, mismatch.got) == ((4_400_000,), right, right ^ 1)


LATE_CALLS = """
import atexit, sys, threading, numpy as np, ascend_sim as sim
def call():
    from ascend_sim.base.threads import threaded_map
    sim.set_threads(4)
    x = np.arange(1 << 22, dtype=np.float32) % 2048
    print(sim.cast(x, dtype="f16", saturate=False).tobytes() == x.astype(np.float16).tobytes())
    print(list(threaded_map(abs, range(0, -9, -1))) == list(range(9)))
if sys.argv[1] == "warm":
    call()
threading.Thread(target=lambda: (threading.main_thread().join(), call())).start()
atexit.register(call)
"""


@pytest.mark.parametrize(("start", "calls"), [("warm", 3), ("cold", 2)])
def test_operators_work_after_the_main_thread_has_ended(start, calls):
    run = subprocess.run([sys.executable, "-c", LATE_CALLS, start], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("True\n" * 2 * calls, "")


def test_work_is_done_once_when_no_thread_can_start(monkeypatch):
    queued, seen = [], []

    def submit(work):
        queued.append(work)
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threads_module._pool(), "submit", submit)
    sim.set_threads(3)
    assert list(threaded_map(lambda item: seen.append(item) or -item, range(5))) == [0, -1, -2, -3, -4]
    for work in queued:
        work()
    assert (len(queued), seen) == (5, [0, 1, 2, 3, 4])
