"""How many gate-level faults and one-lane bugs the suites catch. docs/coverage.md has the method and the figures."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import ascend_sim as sim
from ascend_sim.datapath.accumulate.model import fractal_depth
from ascend_sim.numbers.formats import E1M2, E2M1, E4M3, E5M2, format_named
from tests.benchmarks.gates import cube, fixpipes

POOL = 2**20
RANDOM_VECTORS = {"fixpipe": 1_000_000, "mmad": 200_000, "mmad_mx": 200_000}


def score(caught, detectable):
    missed, total = np.count_nonzero(detectable & ~caught), np.count_nonzero(detectable)
    return f"{(total - missed) * 10_000 // total / 100:.2f}% ({missed:,} missed)"


def row(*cells):
    print(
        "|",
        " | ".join(f"{cell:,}" if isinstance(cell, int | np.integer) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def fixpipe_table(folder, sets, makes):
    heading("Fixpipe", "Make", "Gates", "Detectable", *sets)
    for source, target in fixpipes.PAIRS:
        suites = [fixpipes.vectors_of(each["fixpipe"], source, target) for each in sets.values()]
        pool = fixpipes.pool(source, target, POOL)
        for make in makes:
            netlist = fixpipes.netlist_of(folder, make, source, target)
            caught = [netlist.first_to_show(vectors) >= 0 for vectors in suites]
            detectable = fixpipes.detectable(netlist, fixpipes.joined([*suites, pool]), source, target)
            scores = (score(each, detectable) for each in caught)
            row(f"{source} to {target}", make, netlist.gate_count, detectable.sum(), *scores)


def lane_table(folder, chip, sets):
    heading("Multiplier", "Gates", "Detectable", *(f"{name}, worst lane" for name in sets))
    for fmt in (each for each in cube.LANE_FORMATS if each.name in chip.features.mmad_operands):
        netlist, lanes = cube.lane_netlist(folder, fmt), fractal_depth(fmt)
        suites = [cube.products_of(each["mmad"], "mmad", fmt) for each in sets.values()]
        caught = np.array(
            [[netlist.first_to_show(cube.lane_vectors(each, k, lanes)) >= 0 for k in range(lanes)] for each in suites]
        )
        detectable = netlist.first_to_show(cube.lane_vectors([cube.pool("mmad", fmt, chip)], 0, 1)) >= 0
        detectable |= caught.any(axis=(0, 1))
        worst = (each[each.sum(axis=1).argmin()] for each in caught)
        row(fmt, netlist.gate_count, detectable.sum(), *(score(each, detectable) for each in worst))


def bug_table(chip, sets):
    confinements = {"One lane": (2, 3), "And one row": (3,), "And one column": (2,), "And both": ()}
    heading("Cube", "Suite", "Detectable kinds", *confinements)
    operands = [("mmad", format_named(name)) for name in chip.features.mmad_operands]
    operands += [("mmad_mx", fmt) for fmt in (E4M3, E5M2, E2M1, E1M2) if "mmad_mx" in sets["bringup"]]
    for op, fmt in operands:
        caught = {name: cube.caught_bugs(cube.products_of(each[op], op, fmt)) for name, each in sets.items()}
        seen = [cube.shown(cube.pool(op, fmt, chip), 1), *caught.values()]
        detectable = np.any([each.any(axis=(1, 2, 3)) for each in seen], axis=0)
        for name, found in caught.items():
            parts = (found[detectable].any(axis=axes) for axes in confinements.values())
            row(f"{op}, {fmt}", name, detectable.sum(), *(score(part, np.ones_like(part)) for part in parts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["fixpipes", "lanes", "bugs"], help="fixpipes, lanes or bugs")
    parser.add_argument("--chip", default="ascend950", help="for lanes and bugs")
    parser.add_argument("--make", action="append", choices=fixpipes.MAKES)
    parser.add_argument("--set", help="a set to score in place of random, with cases named as the suites' are")
    options = parser.parse_args()
    chip = sim.load_chip(options.chip)
    if unknown := set(options.parts) - {"lanes", "bugs", *["fixpipes"] * (options.chip == "ascend950")}:
        parser.error(f"{options.chip} has no part {unknown.pop()}")
    ops = ["fixpipe"] * ("fixpipes" in options.parts)
    ops += ["mmad"] * (options.parts != ["fixpipes"])
    ops += ["mmad_mx"] * ("bugs" in options.parts and chip.features.kernel_family == "arch35")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sets = {"bringup": dict.fromkeys(ops, sim.gen("bringup", folder / "bringup", op=ops, chip=chip))}
        if options.set:
            sets[options.set] = dict.fromkeys(ops, sim.open_set(options.set))
        else:
            sets["random"] = {
                op: sim.gen("random", folder / op, op=op, vectors=RANDOM_VECTORS[op], chip=chip) for op in ops
            }
        if "fixpipes" in options.parts:
            fixpipe_table(folder, sets, options.make or fixpipes.MAKES)
        if "lanes" in options.parts:
            lane_table(folder, chip, sets)
        if "bugs" in options.parts:
            bug_table(chip, sets)


if __name__ == "__main__":
    main()
