"""Self-checking SystemVerilog benches for a set's cases. docs/rtl-benches.md is their manual.

A bench reads its cases from a table when it runs. So its size does not depend on the set, and no name enters the HDL.
bench.sv.jinja is what all benches share; elements.sv.jinja and tiles.sv.jinja fill in its ports and its beats.
"""

import math
from collections.abc import Mapping, Sequence

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.calls.interfaces import TilePorts
from ascend_sim.numbers.formats import Format, format_named
from ascend_sim.operators import operator_named
from ascend_sim.vectors.manifest import CaseEntry, Manifest, TensorEntry
from ascend_sim.vectors.testbench.bounds import FLAGS, code_orders
from ascend_sim.vectors.testbench.ports import BENCHED, K_BITS, mode_values


def testbench_warnings(op_of_case: Mapping[str, str], has_bench: bool) -> list[str]:
    """Name the cases that get no bench, and refuse a set in which none does, unless it has one already."""
    ops = dict.fromkeys(op_of_case.values())
    if not has_bench and not any(op in BENCHED for op in ops):
        raise InvalidArgument(
            f"a testbench needs a case of {', '.join(BENCHED)}, and the set has only {', '.join(ops) or 'no case'}; "
            "the format memh gives the hex files alone"
        )
    return [_uncovered(op, [name for name, its in op_of_case.items() if its == op]) for op in ops if op not in BENCHED]


def testbench_files(manifest: Manifest, sized_for: Sequence[CaseEntry]) -> dict[str, str]:
    """The text of each file, by its path in the set. By default the ports are wide enough for `sized_for` too."""
    import jinja2  # slow to load, and only this needs it

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals |= {"orders": code_orders(), "flags": FLAGS, "k_bits": K_BITS}
    files = {"make_dump_folders.sh": templates.get_template("make_dump_folders.sh").render()}
    for op, ports in BENCHED.items():
        if cases := [case for case in manifest.cases if case.op == op]:
            inputs, rows = operator_named(op).input_names, [_table_row(case) for case in cases]
            sizing = [case for case in (*cases, *sized_for) if case.op == op]
            widest = {name: max(_bits(case, name) for case in sizing) for name in (*inputs, "y")}
            kind = "tiles" if isinstance(ports, TilePorts) else "elements"
            files[f"{op}_tb.sv"] = templates.get_template(f"{kind}.sv.jinja").render(
                op=op, inputs=inputs, ports=ports, widest=widest, columns=rows[0]
            )
            files[f"{op}.cases"] = _lines(f"{op} {len(cases)}", *(" ".join(map(str, row.values())) for row in rows))
            if kind == "elements":  # apart from the table, which benches that were built for one lane still read
                files[f"{op}.rows"] = _lines(*(math.prod(case.outputs["y"].shape[-1:]) for case in cases))
    return {f"testbench/{name}": text for name, text in files.items()}


def _uncovered(op: str, names: Sequence[str]) -> str:
    return f"no bench runs {op}, so {count_of(len(names), 'case')} got hex files only: {first_of(names)}"


def _lines(*lines: object) -> str:
    return "".join(f"{line}\n" for line in lines)


def _table_row(case: CaseEntry) -> dict[str, int | str]:
    """By the variables that the bench reads it into. An absent tensor has 0 bits and 0 elements."""
    tensors = _tensors(case)
    row: dict[str, int | str] = {"case_name": case.name, "masked": int(case.outputs["y"].settled_file is not None)}
    for name in (*operator_named(case.op).input_names, "y"):
        row[f"{name}_bits"] = _bits(case, name)
        row[f"{name}_count"] = math.prod(tensors[name].shape) if name in tensors else 0
    formats = {name: format_named(tensor.dtype) for name, tensor in tensors.items()}
    row |= {f"case_{name}": value for name, value in mode_values(case.op, case.attrs, formats).items()}
    return row | (_product_columns(case, formats) if isinstance(BENCHED[case.op], TilePorts) else {})


def _product_columns(case: CaseEntry, formats: Mapping[str, Format]) -> dict[str, int | str]:
    (m, k), (_, n), b_scale = case.inputs["a"].shape, case.inputs["b"].shape, case.inputs.get("b_scale")
    return {
        **{"case_y_type": formats["y"].ge_number, "case_m": m, "case_k": k, "case_n": n},
        **{f"{name}_name": "hf32" if case.attrs.get("hf32") else formats[name].name for name in "ab"},
        **({"b_scale_paired": int(len(b_scale.shape) == 3)} if b_scale else {}),
    }


def _tensors(case: CaseEntry) -> dict[str, TensorEntry]:
    return {**case.inputs, **case.outputs}


def _bits(case: CaseEntry, name: str) -> int:
    tensor = _tensors(case).get(name)
    return format_named(tensor.dtype).bits if tensor else 0
