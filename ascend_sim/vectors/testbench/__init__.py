"""Self-checking SystemVerilog benches for a set's element-wise cases. docs/rtl-benches.md is their manual.

A bench reads its cases from a table when it runs. So its size does not depend on the set, and no name enters the HDL.
"""

import math
from collections.abc import Mapping, Sequence

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.numbers.formats import format_named
from ascend_sim.operators import operator_named
from ascend_sim.vectors.manifest import CaseEntry, Manifest, TensorEntry
from ascend_sim.vectors.testbench.bounds import code_orders
from ascend_sim.vectors.testbench.ports import PORTS, mode_values


def testbench_warnings(op_of_case: Mapping[str, str], has_bench: bool) -> list[str]:
    """Name the cases that get no bench, and refuse a set in which none does, unless it has one already."""
    ops = dict.fromkeys(op_of_case.values())
    if not has_bench and not any(op in PORTS for op in ops):
        raise InvalidArgument(
            f"a testbench needs a case of {', '.join(PORTS)}, and the set has only {', '.join(ops) or 'no case'}; "
            "the format memh gives the hex files alone"
        )
    return [_uncovered(op, [name for name, its in op_of_case.items() if its == op]) for op in ops if op not in PORTS]


def testbench_files(manifest: Manifest) -> dict[str, str]:
    """The text of each file, by its path in the set."""
    import jinja2  # slow to load, and only this needs it

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    files = {"testbench/make_dump_folders.sh": templates.get_template("make_dump_folders.sh").render()}
    for op, ports in PORTS.items():
        if cases := [case for case in manifest.cases if case.op == op]:
            inputs = operator_named(op).input_names
            widest = {name: max(_bits(case, name) for case in cases) for name in (*inputs, "y")}
            files[f"testbench/{op}_tb.sv"] = templates.get_template("bench.sv.jinja").render(
                op=op, inputs=inputs, ports=ports, widest=widest, orders=code_orders()
            )
            files[f"testbench/{op}.cases"] = f"{op} {len(cases)}\n" + "".join(map(_table_row, cases))
    return files


def _uncovered(op: str, names: Sequence[str]) -> str:
    return f"no bench runs {op}, so {count_of(len(names), 'case')} got hex files only: {first_of(names)}"


def _table_row(case: CaseEntry) -> str:
    """The name, whether there is a mask, each tensor's bits and elements (0 0 if it is absent), and the modes."""
    tensors = _tensors(case)
    fields = [case.name, int(case.outputs["y"].settled_file is not None)]
    for name in (*operator_named(case.op).input_names, "y"):
        fields += [_bits(case, name), math.prod(tensors[name].shape) if name in tensors else 0]
    type_numbers = {name: format_named(tensor.dtype).ge_number for name, tensor in tensors.items()}
    fields += mode_values(case.op, case.attrs, type_numbers).values()
    return " ".join(map(str, fields)) + "\n"


def _tensors(case: CaseEntry) -> dict[str, TensorEntry]:
    return {**case.inputs, **case.outputs}


def _bits(case: CaseEntry, name: str) -> int:
    tensor = _tensors(case).get(name)
    return format_named(tensor.dtype).bits if tensor else 0
