"""A block's gates as Yosys leaves them, and the stuck-at faults that vectors show in them."""

import ctypes
import functools
import graphlib
import json
import subprocess
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
KINDS = ["0", "1", "NOT", "AND", "NAND", "OR", "NOR", "XOR", "XNOR", "ANDNOT", "ORNOT", "MUX"]  # as in simulate.c
ALL_GATES = ",".join(KINDS[3:])
BLOCK = 512


@functools.cache
def simulator(folder):
    library = folder / "simulate.so"
    flags = ["-O2", "-march=native", "-Wno-psabi", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, HERE / "simulate.c", "-o", library], check=True)
    return ctypes.CDLL(library).simulate


def synthesize(folder, source, top, parameters, gates=ALL_GATES):
    settings = " ".join(f"-set {name} {int(value)}" for name, value in parameters.items())
    script = f"chparam {settings} {top}; synth -flatten -noabc -top {top}"
    script += f"; abc -g {gates} -script +strash;dc2;map,-a; opt_clean"
    file = folder / "netlist.json"
    subprocess.run(["yosys", "-q", "-p", script, "-o", file, HERE / source], check=True)
    return Netlist(json.loads(file.read_text())["modules"][top], simulator(folder))


class Netlist:
    """Each net may be stuck at 0 or at 1, and so may each branch of a net that fans out."""

    def __init__(self, module, simulate):
        self.simulate = simulate
        self.ports = {name: port["bits"] for name, port in module["ports"].items() if port["direction"] == "input"}
        inputs = [bit for bits in self.ports.values() for bit in bits]
        gates = {"0": ("0", []), "1": ("1", [])}
        for cell in module["cells"].values():
            pins = cell["connections"]
            gates[pins["Y"][0]] = cell["type"].strip("$_"), [pins[pin][0] for pin in "ABS" if pin in pins]
        order = graphlib.TopologicalSorter({net: pins for net, (_, pins) in gates.items()}).static_order()
        self.bits = [*inputs, *(net for net in order if net in gates)]
        number = {net: n for n, net in enumerate(self.bits)}
        self.input_count, self.gate_count = len(inputs), len(module["cells"])
        self.outputs = np.array([number[bit] for bit in module["ports"]["y"]["bits"]], np.int32)
        kinds, pins = zip(*(gates.get(net, ("0", [])) for net in self.bits), strict=True)
        self.pins, readers = [[number[net] for net in each] for each in pins], [[] for _ in pins]
        for n, each in enumerate(self.pins):
            for net in each:
                readers[net].append(n)
        counts, is_output = np.array([*map(len, readers)]), np.isin(np.arange(len(pins)), self.outputs)
        columns = [[*map(KINDS.index, kinds)], [[*each, 0, 0, 0][:3] for each in self.pins], counts.cumsum() - counts]
        self.nets = np.column_stack([*columns, counts, is_output]).astype(np.int32)
        self.readers = np.array([n for each in readers for n in each], np.int32)
        loads = counts + is_output
        sites = [(n, -1) for n in np.flatnonzero(loads)]
        sites += [(n, pin) for n, each in enumerate(self.pins) for pin, net in enumerate(each) if loads[net] > 1]
        self.faults = np.array([(*site, stuck) for site in sites for stuck in (0, 1)], np.int32)

    def first_to_show(self, vectors, among=None):
        """For each fault, the index of a vector or -1. `vectors` has each port, y too, which the gates must give."""
        count = len(vectors["y"])
        planes = [_planes(vectors[name], len(bits)) for name, bits in self.ports.items()]
        inputs, expected = np.concatenate(planes, axis=1), _planes(vectors["y"], len(self.outputs))
        chosen = np.arange(len(self.faults)) if among is None else np.flatnonzero(among)
        faults, first, outputs = self.faults[chosen], np.full(len(chosen), -1), np.empty(expected.shape, np.uint8)
        netlist = self.nets, len(self.nets), self.readers, self.input_count, self.outputs, len(self.outputs)
        arguments = *netlist, np.ascontiguousarray(inputs), outputs, len(inputs), faults, len(faults), first
        self.simulate(*(each if isinstance(each, int) else each.ctypes for each in arguments))
        if (wrong := np.bitwise_or.reduce(outputs ^ expected, axis=1)).any():
            at = np.unpackbits(wrong, bitorder="little").argmax()
            raise AssertionError(f"the gates do not give { {name: hex(v[at]) for name, v in vectors.items()} }")
        found = np.full(len(self.faults), -1)
        found[chosen] = np.minimum(first, count - 1)
        return found


def _planes(codes, width):
    """[block][bit][vector], packed. The last vector fills up its block."""
    padded = np.pad(codes, (0, -len(codes) % BLOCK), "edge")
    octets = padded.view(np.uint8).reshape(-1, BLOCK, padded.itemsize).transpose(0, 2, 1).copy()
    planes = [np.packbits(octets[:, bit // 8] & 1 << bit % 8, axis=1, bitorder="little") for bit in range(width)]
    return np.stack(planes, axis=1)
