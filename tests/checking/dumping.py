"""Dumps of a device that has a fault."""

from ascend_sim.checking.faults.trial import Bench
from ascend_sim.numbers.dtypes import codes_of
from ascend_sim.vectors import bin_file


def write_dump(folder, case, outputs):
    """`outputs` holds arrays of the outputs' width; the rest are the golden ones."""
    (folder / case.name).mkdir(parents=True, exist_ok=True)
    for name, golden in case.outputs.items():
        codes = outputs.get(name, golden).view(codes_of(golden).dtype)
        (folder / case.name / f"{name}.bin").write_bytes(
            b"".join(bin_file.encode(codes, case.call().outputs[name].format))
        )
    return folder


def faulty_outputs(call, fault):
    trial = Bench(call, call.run()).trial(fault)
    if trial is None:
        return None
    pieces = list(trial.pieces())
    results = iter([trial.outputs(piece) for piece in pieces])
    return trial.call.assemble(pieces, lambda _: next(results))
