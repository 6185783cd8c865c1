import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import ascend_sim as sim
from tests.commands import REPOSITORY, command, refusal
from tests.sweeping.samples import ATTRS, COMMAND, PLANTED, sweep

JOURNAL = Path("out.partial")


def interrupt(**settings):
    """Leaves two of the four spans done."""

    def stop(_, share):
        if share == 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep("out", progress=stop, **settings)


def test_a_killed_run_resumes_and_remembers_its_mismatch(library):
    arguments = [*COMMAND, "--library", str(library), "--function", "one_bug_and_waits", "-o", "out"]
    Path("hold").touch()
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY)}
    words = [sys.executable, "-m", "ascend_sim", *arguments, "--threads", "1"]
    with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE) as run:
        try:
            while not JOURNAL.exists() or JOURNAL.read_bytes().count(b"\n") < 3:
                assert run.poll() is None
                time.sleep(0.01)
            assert "another run is writing" in refusal(*arguments)
        finally:
            run.kill()
            run.stdout.read()  # until the command's own process has gone too
            Path("hold").unlink()
    resumed = command(*arguments)
    assert resumed.exit_code == 1
    assert "resumed after 524,288 inputs" in resumed.output
    assert "first mismatch: input 0x3F812345" in resumed.output
    assert "1,048,576 inputs compared, 1 mismatch " in resumed.output
    sweep("unbroken", library=library, function="one_bug")
    assert Path("out").read_bytes() == Path("unbroken").read_bytes()
    assert not JOURNAL.exists()


@pytest.mark.parametrize(
    ("damage", "spans_kept"),
    [
        (lambda content: content[:-1], 1),
        (lambda content: content[:-100], 1),
        (lambda content: content + b"\0" * 100, 2),
        (lambda content: content + content.splitlines(keepends=True)[-1], 2),
        (lambda content: content.replace(b'"mismatches":1', b'"mismatches":0'), 0),
        (lambda content: content[:40], 0),
        (lambda content: b"", 0),
    ],
)
def test_a_torn_or_damaged_journal_costs_only_time(damage, spans_kept, library):
    buggy = {"library": library, "function": "one_bug"}
    interrupt(**buggy)
    JOURNAL.write_bytes(damage(JOURNAL.read_bytes()))
    resumed = sweep("out", **buggy)
    assert resumed.resumed == spans_kept << 18
    assert (resumed.compared, resumed.mismatches, resumed.first.input) == (1 << 20, 1, PLANTED)
    assert resumed.digests == sweep(**buggy).digests


def test_a_run_can_be_interrupted_twice():
    interrupt()
    JOURNAL.write_bytes(JOURNAL.read_bytes()[:-9])
    interrupt()
    assert sweep("out").resumed == 2 << 18


@pytest.mark.parametrize(
    "change",
    [
        {"attrs": ATTRS | {"saturate": True}},
        {"chunk": 8192},
        {"chip": "ascend910b"},
        {"backend": "numpy"},
        {"against": "numpy"},
    ],
)
def test_other_settings_do_not_resume(change):
    interrupt()
    before = JOURNAL.read_bytes()
    with pytest.raises(sim.InvalidFile, match=f"not resumed, as it has .*{next(iter(change))} "):
        sweep("out", **change)
    assert JOURNAL.read_bytes() == before


def test_an_edited_profile_another_function_and_another_build_do_not_resume(library):
    profile = Path("chip.toml")
    profile.write_text("format = 1")
    settings = {"library": shutil.copy(library, "copy.so"), "function": "right", "chip": profile}
    interrupt(**settings)
    with pytest.raises(sim.InvalidFile, match="not one_bug"):
        sweep("out", **settings | {"function": "one_bug"})
    Path("copy.so").write_bytes(library.read_bytes() + b"\0")
    with pytest.raises(sim.InvalidFile, match="has function right"):
        sweep("out", **settings)
    profile.write_text('[readings]\nhybrid_overflow_band = "threshold"\n')
    with pytest.raises(sim.InvalidFile, match="has chip chip"):
        sweep("out", **settings | {"library": library})


def test_an_unfinished_run_hides_an_earlier_result():
    sweep("out")
    sweep("other")
    interrupt()
    assert "out: unfinished" in refusal("sweep", "--compare", "other", "out")
    assert "no finished digest file" in refusal("sweep", "--compare", "other", JOURNAL)
    Path("out").write_bytes(Path("out").read_bytes()[:200])  # as a kill leaves it while it is written
    sweep("out")
    assert command("sweep", "--compare", "other", "out").exit_code == 0


@pytest.mark.parametrize("name", ["out", "out.partial"])
def test_a_foreign_file_is_left_alone(name, tmp_path):
    Path(name).write_bytes(b"notes \xff")
    assert f"{name}: not replaced" in refusal(*COMMAND, "-o", "out")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: b"notes \xff"}


def test_a_file_that_appears_meanwhile_and_other_digests_are_left_alone():
    with pytest.raises(sim.InvalidFile, match="no digest file"):
        sweep("out", progress=lambda *_: Path("out").write_text("notes"))
    assert Path("out").read_text() == "notes"
    Path("out").unlink()
    assert sweep("out").resumed == 1 << 20
    with pytest.raises(sim.InvalidFile, match="not replaced, as it is for chunk 4096, not 8192"):
        sweep("out", chunk=8192)


@pytest.mark.parametrize(
    "slip",
    ["--threads 0", "--nonsense", "--chunk 8192", "--first x", "--chip nil", "--library LIB --function absent"],
)
@pytest.mark.parametrize("out", ["-o out", "-oout", "--out=out"])
def test_a_refused_run_keeps_earlier_digests_but_they_do_not_pass(slip, out, library):
    sweep("out")
    shutil.copy("out", "other")
    refusal(*COMMAND, *slip.replace("LIB", str(library)).split(), *out.split())
    assert "delete out.partial to use an earlier run's" in refusal("sweep", "--compare", "other", "out")
    assert Path("out").read_bytes() == Path("other").read_bytes()
    sweep("out")
    assert command("sweep", "--compare", "other", "out").exit_code == 0


def test_a_refused_call_marks_earlier_digests_too():
    sweep("out")
    sweep("other")
    with pytest.raises(sim.InvalidArgument):
        sweep("out", chip="nil")
    with pytest.raises(sim.InvalidFile, match="unfinished"):
        sim.compare_sweeps("out", "other")
    JOURNAL.unlink()
    assert sim.compare_sweeps("out", "other").exit_code == 0
