"""A Trace judges each call on its own inputs, and its report names the first wrong one."""

import gc
import json
import re
import tempfile
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from xml.etree import ElementTree

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.checking import compare
from ascend_sim.traces.trace import Trace
from tests.dump_files import normal

TO_INT8 = {"dtype": "int8", "saturate": True}
TIES = np.arange(-20, 20, dtype=np.float16) + np.float16(0.5)


def add_cast(trace, name, mode="rint", x=TIES, **options):
    rounded = np.rint(x) if mode == "rint" else np.trunc(x + np.copysign(0.5, x))
    trace.add(name, "cast", {"x": x}, TO_INT8, {"y": rounded.astype(np.int8)}, **options)


def add_other_nan(trace, name):
    """Which NaN a cast gives is an open question."""
    x, attrs = np.float32([1, 2, np.nan]), {"dtype": "float16", "saturate": False}
    y = sim.cast(x, **attrs)
    y.view(np.uint16)[2] ^= 1
    trace.add(name, "cast", {"x": x}, attrs, {"y": y})


@pytest.fixture
def trace():
    trace = Trace()
    add_cast(trace, "good")
    add_other_nan(trace, "nan")
    add_cast(trace, "<b>/wrong", "round")
    add_cast(trace, "good")
    add_cast(trace, "doubted", "round", unconfirmed="the mapping is assumed")
    trace.skip("softmax", "not modelled")
    trace.skip("softmax", "not modelled")
    return trace


def test_findings_are_told_from_failures_that_need_be_no_bug(trace):
    report = trace.check(explain=True)
    assert [(case.name, case.exit_code) for case in report.cases] == [
        *(("good", 0), ("nan", 1), ("<b>/wrong", 1), ("good.2", 0), ("doubted", 1))
    ]
    assert (report.exit_code, report.first_failure.name, report.first_finding.name) == (1, "nan", "<b>/wrong")
    assert "away" in report.first_finding.explanations[0].description
    assert repr(report) == "<Report FAIL: 5 calls, 41 mismatches, first in 'nan'>"

    text = str(report)
    assert text.startswith("first failing call: nan (cast), call 2 of 5\n  1 of 3 elements differ; open question")
    parts = ["first finding: <b>/wrong", "calls:\n", "so: nan, doubted", "softmax (2): not modelled", "FAIL: "]
    assert sorted(parts, key=text.index) == parts
    assert re.findall(r"^  \d  (pass|fail|set apart)", text, re.M) == ["pass", "set apart", "fail", "pass", "set apart"]

    document = json.loads(report.json())
    assert (document["findings"], document["set_apart"]) == (["<b>/wrong"], ["nan", "doubted"])
    assert document["not_judged"] == [{"kind": "softmax", "reason": "not modelled", "undecided": False, "count": 2}]
    suite = ElementTree.fromstring(report.junit())
    assert [each.get("type") for each in suite.iter("failure")] == ["OpenQuestion", "Mismatch", "OpenQuestion"]
    assert len(list(suite.iter("skipped"))) == 1

    page = report.html()
    cells = re.findall(r'<a class="(\w+)" href="#([\w-]+)" title', page)
    assert [tone for tone, _ in cells] == ["pass", "apart", "fail", "pass", "apart"]
    assert [page.count(f' id="{anchor}"') for _, anchor in cells] == [1] * 5
    assert "<b>/wrong" not in page
    assert report._repr_html_().count("<") == 2  # the frame's own tags


def test_settled_only_forgives_the_open_question_alone(trace):
    assert [case.exit_code for case in trace.check(settled_only=True).cases] == [0, 0, 1, 0, 1]
    assert trace.check(case="good*").passed


@pytest.mark.parametrize("settled_only", [False, True])
def test_a_call_that_equals_the_model_needs_no_mask(monkeypatch, settled_only):
    monkeypatch.delattr(compare, "bounds_of_each")
    add_cast(trace := Trace(), "good")
    report = trace.check(settled_only=settled_only)
    assert (report.passed, report.elements, report.first_failure) == (True, TIES.size, None)


def test_a_refused_call_is_counted_and_a_trace_of_none_is_undecided():
    trace = Trace()
    trace.add("a", "cast", {"x": TIES}, {"dtype": "uint64", "saturate": True}, {"y": TIES})
    trace.add("b", "softmax", {"x": TIES}, {}, {"y": TIES})
    assert (trace.calls, trace.unmodelled) == ([], {"cast": 1, "softmax": 1})
    assert "uint64" in trace.reasons["cast"]
    assert trace.check().exit_code == 2
    assert "no modelled call" in str(trace.check())
    add_cast(trace, "good")
    assert trace.check().passed


@pytest.mark.parametrize("got", [{}, {"y": TIES}, {"y": np.int8([1])}, {"z": TIES}, {"y": [1]}])
def test_an_output_that_cannot_be_compared_keeps_the_run_from_passing(got):
    add_cast(trace := Trace(), "good")
    trace.add("odd", "cast", {"x": TIES}, TO_INT8, got)
    report = trace.check()
    assert (report.exit_code, len(report.cases)) == (2, 1)
    assert len(list(ElementTree.fromstring(report.junit()).iter("error"))) == 1


def test_tensors_are_copied_once_to_a_folder_that_goes_with_the_trace(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    trace, x = Trace(), normal((64, 512))
    for _ in range(10):
        add_cast(trace, "same", x=x.T)
    before, x[:] = x.T.copy(), 0
    (file,) = tmp_path.glob("*/*")
    assert file.stat().st_size == 3 * x.size
    call = trace.calls[-1]
    del trace
    gc.collect()
    assert np.array_equal(call.inputs["x"], before)
    del call
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_views_of_the_same_bytes_stay_apart():
    trace, x = Trace(), normal(24)
    views = [x.reshape(4, 6), x.reshape(4, 6).T, x.reshape(6, 4).T, x.reshape(2, 3, 4).swapaxes(1, 2)] * 2
    for view in views:
        add_cast(trace, "view", x=view)
    assert [call.inputs["x"].tolist() for call in trace.calls] == [view.tolist() for view in views]


def test_a_mapped_tensor_is_not_copied_and_a_change_of_its_file_is_noticed(tmp_path):
    np.save(path := tmp_path / "x.npy", np.stack([-TIES, TIES]))
    add_cast(trace := Trace(), "mapped", x=np.load(path, mmap_mode="r")[1])
    assert (trace.calls[0].inputs.stored["x"].path, trace.check().passed) == (path, True)
    np.save(path, TIES)
    assert "has changed" in trace.check().cases[0].errors[0]


def test_memory_does_not_grow_with_the_tensors_of_a_run():
    add_cast(trace := Trace(), "warm")
    trace.check()
    tracemalloc.start()
    for seed in range(100):
        add_cast(trace, "call", x=normal(1 << 16, seed=seed))
    passed, peak = trace.check().passed, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert passed
    assert peak < 100 * 3 * (1 << 16) / 5


def test_workers_give_the_same_report_and_a_repro(trace, tmp_path):
    shares = []
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        report = trace.check(executor=pool, repro=tmp_path / "repro", progress=lambda _, share: shares.append(share))
    assert report.json() == trace.check(explain=True).json()
    assert shares[-1] == 1
    assert sim.check(report.repro).passed


def test_a_saved_trace_checks_alike_in_order(trace, tmp_path):
    add_cast(trace, "GOOD")
    for _ in range(2):
        trace.save(tmp_path / "set", tmp_path / "got")
    report = sim.check(tmp_path / "set", tmp_path / "got")
    assert [case.name for case in report.cases] == ["good", "nan", "_b__wrong", "good.2", "doubted", "GOOD-5"]
    assert [case.mismatches for case in report.cases] == [case.mismatches for case in trace.check().cases]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["got", "set"]
    with pytest.raises(sim.InvalidFile, match="a saved trace"):
        sim.load_trace(tmp_path)


def test_saving_replaces_no_file_of_the_users(trace, tmp_path):
    (tmp_path / "got/good").mkdir(parents=True)
    (mine := tmp_path / "got/good/y.bin").write_bytes(b"mine")
    with pytest.raises(sim.InvalidFile, match="no saved trace wrote"):
        trace.save(tmp_path / "set", tmp_path / "got")
    with pytest.raises(sim.InvalidArgument, match="neither within"):
        trace.save(tmp_path / "set", tmp_path / "set/got")
    assert (mine.read_bytes(), (tmp_path / "set").exists()) == (b"mine", False)
