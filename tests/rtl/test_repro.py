"""`--repro` writes a set that the bench which found the failure can replay."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import contents
from tests.rtl.simulators import EXAMPLES, assert_fails, assert_passes, dump_folder

LANES = EXAMPLES / "dequant_lanes.sv", EXAMPLES / "dequant_i32_to_f16.sv"


@pytest.fixture
def repro_of(build, tmp_path):
    def replayed(folder, op, buggy, right, *arguments):
        """The one case, which fails the build that found it and the repro's own, and passes a right block."""
        found_by, dump = build("icarus", f"-DDUT={buggy}", folder / f"testbench/{op}_tb.sv", *arguments), tmp_path / "d"
        assert_fails(found_by(set=folder, dump=dump_folder(folder, dump)), "mismatches")
        repro = sim.check(folder, dump, repro=tmp_path / "repro").repro
        assert sim.check(repro).passed
        own = repro / f"testbench/{op}_tb.sv"
        assert own.read_text() == (folder / f"testbench/{op}_tb.sv").read_text()
        assert_fails(found_by(set=repro, dump=dump_folder(repro, tmp_path / "again")), "mismatches")
        assert sim.check(repro, tmp_path / "again").exit_code == 1
        (case,) = sim.open_set(repro).cases
        verdict = f"{case.outputs['y'].size} elements compared in 1 of 1 {op} cases"
        assert_passes(build("icarus", f"-DDUT={right}", own, *arguments)(set=repro), verdict)
        return case

    return replayed


@pytest.mark.parametrize(
    ("lane", "start", "shape"), [(-1, 1, (1, 1)), (2, 1, (1, 3)), (2, 770, (1, 3))], ids=["all", "one", "far"]
)
def test_an_element_keeps_its_lane_unless_every_lane_fails(repro_of, tmp_path, lane, start, shape):
    """Each 4099 needs its sticky bit."""
    acc = np.ones((2, start + 12), np.int32)
    acc[1, start:] = 4099
    inputs = {"acc": acc, "scale": np.uint64([0x3F800000])}
    folder = sim.run("fixpipe", inputs, {"dtype": "float16"}, out=tmp_path / "set", testbench=True).folder
    buggy = f"dequant_lanes #(.BUG(1), .BUG_LANE({lane}))"
    assert repro_of(folder, "fixpipe", buggy, "dequant_lanes", "-DLANES=4", *LANES).inputs["acc"].shape == shape


def test_a_sum_keeps_its_place_in_the_tile_and_the_bench_its_widths(repro_of, tmp_path):
    a, b = np.ones((6, 40), np.int8), np.zeros((40, 6), np.int8)
    a[3, 20], b[20, 1] = -1, 1
    with sim.SetWriter(tmp_path / "set", testbench=True) as writer:
        writer.add("mmad", {"a": np.float16([[1]]), "b": np.float16([[1]])})
        writer.add("mmad", {"a": a, "b": b})
    arguments = "-DROWS=2", "-DCOLUMNS=2", "-DTYPE_PORTS", EXAMPLES / "cube_lane_group.sv"
    case = repro_of(writer.written.folder, "mmad", "cube_lane_group #(.BUG(1))", "cube_lane_group", *arguments)
    assert case.outputs["y"].shape == (4, 2)


@pytest.mark.parametrize(
    ("op", "settings", "files"),
    [
        ("mmad", {"formats": ["memh", "c"], "lanes": 4, "first_lane": "high"}, {"y.hex", "vectors.h"}),
        ("mmad", {"layouts": {"b": "FRACTAL_NZ:16"}}, {"b.FRACTAL_NZ.bin"}),
        ("dynamic_quant", {"testbench": True}, {"scale.hex"}),
    ],
    ids=["bus", "layout", "no-bench"],
)
def test_a_repro_has_its_sets_settings(tmp_path, op, settings, files):
    written = sim.gen("smoke", tmp_path / "set", op=[op, "cast"], **settings)
    case = written.select(op)[0]
    (dump := tmp_path / "dump" / case.name).mkdir(parents=True)
    for name, entry in case.entry.outputs.items():
        (dump / f"{name}.bin").write_bytes(bytes(byte ^ 1 for byte in case.path_of(entry.file).read_bytes()))
    repro = sim.open_set(sim.check(written.folder, dump.parent, case=case.name, repro=tmp_path / "repro").repro)
    assert files <= contents(repro.folder / case.name).keys()
    assert (repro.manifest.lanes, repro.manifest.first_lane) == (written.manifest.lanes, written.manifest.first_lane)
    assert [each.shape[-1] for each in repro.cases[0].entry.layouts.values()] == [16] * ("layouts" in settings)
    assert sim.check(repro.folder).passed
