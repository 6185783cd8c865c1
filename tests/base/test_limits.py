import csv
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.base import limits
from ascend_sim.vectors import manifest
from tests.commands import REPOSITORY, refusal

UNITS = {"": 1, " MiB": 2**20, " GiB": 2**30}


def cast_spec(folder, shape):
    attrs = 'attrs = { dtype = "float16", saturate = true }'
    (folder / "spec.toml").write_text(
        f'[[case]]\nop = "cast"\n{attrs}\ninputs.x = {{ dtype = "f32", shape = {shape} }}'
    )
    return folder / "spec.toml"


def test_the_page_states_every_limit():
    rows = re.findall(r"\| ([\d,]+)( .iB|) \| .*`(.+)` \|", (REPOSITORY / "docs" / "limits.md").read_text())
    stated = {name: int(number.replace(",", "")) * UNITS[unit] for number, unit, name in rows}
    constants = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert stated == constants | {"csv.field_size_limit()": csv.field_size_limit()}


# 1000 elements of 4 and of 2 bytes, and twice that again as hex digits.
@pytest.mark.parametrize(("formats", "needed"), [((), 6000), (("npy", "memh"), 24_000)])
def test_a_set_that_cannot_fit_is_refused_before_it_starts(tmp_path, monkeypatch, formats, needed):
    spec, usage, started = cast_spec(tmp_path, [1000]), SimpleNamespace(total=10**9, free=needed - 1), []
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(sim.InvalidFile, match=f"needs at least {needed:,} bytes"):
        sim.gen(spec, tmp_path / "a" / "set", formats=formats, progress=lambda *call: started.append(call))
    assert not started
    assert list(tmp_path.iterdir()) == [spec]
    usage.free = needed
    assert sim.gen(spec, tmp_path / "set", formats=formats).cases


def test_a_disk_that_reports_no_size_is_tried(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=0, free=0))
    assert sim.gen(cast_spec(tmp_path, [1]), tmp_path / "set").cases


def test_a_tensor_past_the_limit_is_refused(tmp_path):
    assert "the limit is 8,589,934,592" in refusal("gen", cast_spec(tmp_path, [2**33 + 1]), "-o", tmp_path / "set")


def test_no_set_is_written_that_could_not_be_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "MAX_MANIFEST_BYTES", 100)
    assert "the manifest would have" in refusal("gen", cast_spec(tmp_path, [1]), "-o", tmp_path / "set")
    assert not (tmp_path / "set").exists()


def test_a_huge_manifest_is_refused_unread(tmp_path):
    with (tmp_path / "manifest.json").open("wb") as file:
        file.truncate(2**30 + 1)
    assert "the limit is 1,073,741,824" in refusal("check", tmp_path)


def test_an_empty_tensor_with_a_huge_axis_takes_no_memory(backend):
    acc = np.zeros((0, 2**40), np.int32)
    word = np.uint64([0x3F800000])
    assert sim.fixpipe(acc, word, dtype="float16", backend=backend).shape == (0, 2**40)
