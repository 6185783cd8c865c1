"""Self-checking SystemVerilog benches for a set's element-wise cases."""

from ascend_sim.vectors.manifest import Manifest


def testbench_files(manifest: Manifest) -> dict[str, str]:
    """The text of each file, by its path in the set."""
    raise NotImplementedError
