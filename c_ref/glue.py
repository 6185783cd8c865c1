"""Writes the DPI-C glue and the list of open questions from include/ascend_sim.h. Run it as `make glue`.

Each enum and struct of the header goes into the SystemVerilog package. So does each function that returns a status,
unless its name ends in _on. A comment `/* dpi: NOTE; NOTE */` before a declaration says what its C types cannot:

    none                   leave it out of the package
    name NAME              the enum is asim_NAME_e; an enum of one field's choices is named after that field by itself
    x: DTYPE[SIZE, ...]    the array x has this dtype and shape; `x?:` lets an input be absent
    count = VALUE          a bench does not pass this argument
    size -> a, b, c        the elements of this output are separate arguments
    like FUNCTION          take that function's notes for the arguments of the same names

DTYPE, SIZE and VALUE are C. They may use the arguments, `length(x)` for the length of an array that the bench sent,
and what dpi/shim.h declares. The package runs the portable kernel, reports `undefined_at` by itself, and asks
for no `questions`.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from pycparser import CParser, c_ast, c_generator  # type: ignore[import-untyped, unused-ignore]

ROOT = Path(__file__).parent
PACKAGE = ROOT / "dpi" / "ascend_sim_pkg.sv"
NOTICE = "Written by glue.py from ascend_sim.h. Do not edit it: run `make glue`."
WIDTH = 120

# SystemVerilog counts an array's elements in an int, so sizes are passed as one.
SV_INPUTS = {"int32_t": "int", "uint32_t": "int unsigned", "int64_t": "int", "uint64_t": "longint unsigned"}
SV_OUTPUTS = SV_INPUTS | {"int64_t": "longint"}
SV_NAMES = {"config": "cfg", "join": "join_", "real": "real_"}  # keywords there
# Where each of these holds its chip.
CHIPS = {"asim_chip": "{}", "asim_profile": "{}.chip"}
# The structs of open questions, and their place in an asim_profile.
QUESTIONS = {"asim_readings": "chip.readings", "asim_later": "later"}
HIDDEN = {"kernel": "ASIM_KERNEL_PORTABLE", "undefined_at": "&undefined_at", "questions": "NULL"}


@dataclass
class Variable:
    """A struct's field or a function's argument."""

    name: str
    type: str
    line: int
    length: int  # of an array whose type says it, else 0
    is_output: bool
    is_pointer: bool
    value: str = ""  # the rest comes from notes
    dtype: str = ""
    shape: str = ""
    is_optional: bool = False
    parts: list[str] = field(default_factory=list)

    @property
    def sv_name(self) -> str:
        return SV_NAMES.get(self.name, self.name)

    @property
    def is_struct(self) -> bool:
        return self.type.startswith("asim_")

    @property
    def sv_type(self) -> str:
        if self.dtype:
            return "asim_codes" if self.type == "void" else "asim_shape"
        return self.type if self.is_struct else (SV_OUTPUTS if self.is_output else SV_INPUTS)[self.type]

    @property
    def sv_arguments(self) -> list[str]:
        return [f"{'output ' * self.is_output}{self.sv_type} {name}" for name in self.parts or [self.sv_name]]


@dataclass
class Header:
    enums: dict[str, list[str]] = field(default_factory=dict)
    structs: dict[str, list[Variable]] = field(default_factory=dict)
    functions: dict[str, list[Variable]] = field(default_factory=dict)


# ---- Reading the header ----


def variable(declaration: Any) -> Variable:
    outer = declaration.type
    is_pointer = not isinstance(outer, c_ast.TypeDecl)
    inner = outer.type if is_pointer else outer
    length = int(outer.dim.value) if isinstance(outer, c_ast.ArrayDecl) else 0
    is_output = is_pointer and "const" not in inner.quals
    return Variable(declaration.name, inner.type.names[0], declaration.coord.line, length, is_output, is_pointer)


def declarations(text: str) -> Iterator[tuple[Any, list[str]]]:
    """Each with its notes, which reach the parser as a pragma."""

    def without_comment(comment: re.Match[str]) -> str:
        words = re.sub(r"\n *\*", " ", comment[1]).split()
        return (f"#pragma {' '.join(words[1:])}" if words[:1] == ["dpi:"] else "") + "\n" * comment[1].count("\n")

    text = text[text.index("/* BEGIN DECLARATIONS") : text.index("/* END DECLARATIONS")]
    text = f"typedef int {', '.join(SV_INPUTS)};\n" + re.sub(r"/\*(.*?)\*/", without_comment, text, flags=re.DOTALL)
    notes: list[str] = []
    for node in CParser().parse(text).ext:
        if isinstance(node, c_ast.Pragma):
            notes = node.string.split("; ")
        else:
            yield node, notes
            notes = []


def annotate(function: str, arguments: list[Variable], notes: list[str]) -> None:
    named = {argument.name: argument for argument in arguments}
    for note in notes:
        parts = re.fullmatch(r"(\w+)(?: = (.+)| -> (.+)|(\??): (.+?)\[(.+)\])", note)
        if not parts or parts[1] not in named:
            raise ValueError(f"{function}: the note '{note}' is malformed, or is for no argument")
        argument = named[parts[1]]
        argument.value, split, optional, argument.dtype, argument.shape = parts.groups("")[1:]
        argument.parts, argument.is_optional = split.replace(",", " ").split(), bool(optional)
    for argument in arguments:
        argument.value = argument.value or HIDDEN.get(argument.name, "")
        is_one_value = argument.is_struct or (argument.is_output and argument.type != "void" and not argument.length)
        if argument.is_pointer and not (is_one_value or argument.dtype or argument.value or argument.parts):
            raise ValueError(f"{function}: the array {argument.name} needs a note, `{argument.name}: DTYPE[SIZE]`")


def enum_name(members: list[str], notes: list[str], header: Header) -> str:
    if notes:
        return notes[0].removeprefix("name ")
    fields = [each.name for struct in header.structs.values() for each in struct]
    owners = [name for name in fields if all(member.startswith(f"ASIM_{name.upper()}_") for member in members)]
    if not owners:
        raise ValueError(f"the enum of {members[0]} is no field's choices, so it needs a note, `name NAME` or `none`")
    return max(owners, key=len)


def read_header(text: str) -> Header:
    header, enums = Header(), []
    notes_of: dict[str, list[str]] = {}
    for node, notes in declarations(text):
        if notes == ["none"]:
            continue
        if isinstance(node.type, c_ast.Enum):
            members = [c_generator.CGenerator().visit(each).strip(" ,\n") for each in node.type.values.enumerators]
            enums.append((members, notes))
        elif isinstance(node.type.type, c_ast.Struct):
            header.structs[node.name] = [variable(each) for each in node.type.type.decls]
        elif isinstance(node.type, c_ast.FuncDecl) and not node.name.endswith("_on"):
            arguments = [variable(each) for each in node.type.args.params]
            if notes and notes[0].startswith("like "):
                names = tuple(argument.name + mark for argument in arguments for mark in " :?")
                notes = [note for note in notes_of[notes[0][5:]] if note.startswith(names)] + notes[1:]
            annotate(node.name, arguments, notes)
            notes_of[node.name], header.functions[node.name] = notes, arguments
    header.enums = {enum_name(members, notes, header): members for members, notes in enums}
    return header


# ---- Layout ----


def filled(text: str, indent: int) -> str:
    """Breaks lines after commas only."""
    words = re.sub(r"(?<!,) ", "\0", text)
    lines = textwrap.wrap(words, WIDTH - indent, break_long_words=False, break_on_hyphens=False)
    return "\n".join(" " * indent + line.replace("\0", " ") for line in lines)


def listed(indent: int, opening: str, items: Iterable[str], closing: str = ");") -> str:
    rest = ", ".join(items) + closing
    line = " " * indent + opening + rest
    return line if len(line) <= WIDTH else f"{' ' * indent}{opening}\n{filled(rest, indent + 4)}"


def braced(opening: str, lines: list[str], name: str) -> str:
    line = f"  {opening} {{{lines[0]}}} {name};"
    if len(lines) == 1 and len(line) <= WIDTH:
        return line
    return "\n".join([f"  {opening} {{", *(filled(line, 4) for line in lines), f"  }} {name};"])


# ---- SystemVerilog ----


def sv_struct(name: str, fields: list[Variable]) -> str:
    """Neighbours of one type share a line. If they do not fit, they keep the header's lines."""
    lines = []
    for kind, run in groupby(fields, lambda f: f"bit [0:{f.length - 1}][31:0]" if f.length else f.sv_type):
        neighbours = list(run)
        groups = [neighbours]
        if len(f"    {kind} {', '.join(f.sv_name for f in neighbours)};") > WIDTH:
            groups = [list(group) for _, group in groupby(neighbours, lambda f: f.line)]
        lines += [f"{kind} {', '.join(f.sv_name for f in group)};" for group in groups]
    return braced("typedef struct packed", lines, name)


def shim_name(function: str) -> str:
    return function.replace("asim_", "asim_dpi_", 1)


def sv_function(name: str, arguments: list[Variable]) -> str:
    """The import, and the function that a bench calls. A lone output is that function's result."""
    passed = [a for a in arguments if not a.value]
    direct, arrays = [a for a in passed if not a.dtype], [a for a in passed if a.dtype]
    outputs = [a for a in passed if a.is_output]
    result = outputs[0] if len(outputs) == 1 and not outputs[0].parts else None
    imported = ["chandle call"] * bool(arrays) + [each for a in direct for each in a.sv_arguments]
    handed = [each.split()[-1] for each in imported]

    body = [f"    {result.sv_type} {result.sv_name};"] if result else []
    if arrays:
        body.append(f"    chandle call = asim_dpi_begin({len(arrays)});")
        for a in arrays:
            if not a.is_output:
                body.append(f"    asim_dpi_send{'' if a.type == 'void' else '_shape'}(call, {a.sv_name});")
        body.append(listed(4, f"{shim_name(name)}(", handed))
        body += [
            f"    {a.sv_name} = asim_dpi_fetch(call, {i});" for i, a in enumerate(outputs_last(arrays)) if a.is_output
        ]
        body.append(f'    asim_dpi_finish("{name}", call);')
    else:
        body.append(listed(4, f'asim_dpi_require("{name}", {shim_name(name)}(', handed, "));"))
    if result:
        body.append(f"    return {result.sv_name};")
    signature = [each for a in passed if a is not result for each in a.sv_arguments]
    return "\n".join(
        [
            listed(2, f'import "DPI-C" function {"void" if arrays else "int"} {shim_name(name)}(', imported),
            listed(2, f"function automatic {result.sv_type if result else 'void'} {name}(", signature),
            *body,
            "  endfunction",
        ]
    )


def outputs_last(arguments: list[Variable]) -> list[Variable]:
    """The arrays, as a call numbers them."""
    return sorted((a for a in arguments if a.dtype), key=lambda a: a.is_output)


def package(header: Header) -> str:
    enums = [
        braced("typedef enum int", [", ".join(members)], f"asim_{name}_e") for name, members in header.enums.items()
    ]
    structs = [sv_struct(*each) for each in header.structs.items()]
    functions = [sv_function(*each) for each in header.functions.items()]
    generated = "\n\n".join([f"  // BEGIN GENERATED. {NOTICE}", "\n".join(enums), *structs, *functions, ""])
    text = PACKAGE.read_text(encoding="utf-8")
    return text[: text.index("  // BEGIN GENERATED")] + generated + text[text.index("  // END GENERATED") :]


# ---- C ----


def c_function(name: str, arguments: list[Variable]) -> str:
    arrays = outputs_last(arguments)
    parameters = ["asim_dpi_call *call"] * bool(arrays)
    before, after, handed = [], [], []

    def in_c(expression: str) -> str:
        names = [a.name for a in arrays]
        return re.sub(r"\blength\((\w+)\)", lambda m: f"asim_dpi_length(call, {names.index(m[1])})", expression)

    for a in arguments:
        handed.append(HIDDEN.get(a.name, a.name))
        if a.value or a.dtype:
            continue
        if a.is_struct:
            parameters.append(f"{'const ' * (not a.is_output)}uint32_t *{a.name}_words")
            before.append(f"    {a.type} {a.name}[1];")
            if a.is_output:
                after.append(f"reverse_fields({a.name}_words, {a.name}, sizeof {a.name});")
                continue
            before.append(f"    reverse_fields({a.name}, {a.name}_words, sizeof {a.name});")
            if a.type in CHIPS:
                before.append(f"    spoil_if_unassigned(&{CHIPS[a.type].format(a.name + '[0]')});")
        elif a.parts:
            parameters += [f"{a.type} *{part}" for part in a.parts]
            before.append(f"    {a.type} {a.name}[{a.length}];")
            after += [f"*{part} = {a.name}[{i}];" for i, part in enumerate(a.parts)]
        else:
            parameters.append(f"{'int32_t' if a.sv_type == 'int' else a.type} {'*' * a.is_output}{a.name}")
    before += [
        f"    {a.type} {a.name} = ({a.type})({in_c(a.value)});" for a in arguments if a.value and a.name not in HIDDEN
    ]
    for a in arrays:
        kind = f"{'const ' * (not a.is_output)}{a.type} *"
        taken = ["call", a.dtype, f"ELEMENTS({a.name}_shape)"]
        if not a.is_output:
            taken[1:1] = [f'"{a.name}"', "true" if a.is_optional else "false"]
        cast, verb = "" if a.type == "void" else f"({kind})", "output" if a.is_output else "input"
        before.append(listed(4, f"const int64_t {a.name}_shape[] = {{", [in_c(a.shape)], "};"))
        before.append(listed(4, f"{kind}{a.name} = {cast}asim_dpi_{verb}(", taken))

    may_be_undefined = any(a.name == "undefined_at" for a in arguments)
    before += ["    int64_t undefined_at = 0;"] * may_be_undefined
    before += ["    if (!asim_dpi_is_sound(call)) return;"] * bool(arrays)
    recorded = (
        "asim_dpi_record_at(call, status, undefined_at);" if may_be_undefined else "asim_dpi_record(call, status);"
    )
    return "\n".join(
        [
            listed(0, f"DPI_EXPORT {'void' if arrays else 'asim_status'} {shim_name(name)}(", parameters, ")"),
            "{",
            *before,
            listed(4, f"asim_status status = {name}(", handed),
            *(f"    if (status == ASIM_OK) {each}" for each in after),
            f"    {recorded if arrays else 'return status;'}",
            "}",
        ]
    )


def shims(header: Header) -> str:
    functions = [c_function(*each) for each in header.functions.items()]
    return "\n\n".join([f'/* {NOTICE} */\n#include "shim.h"', *functions]) + "\n"


def questions(header: Header) -> str:
    rows, numbered = [], {}
    for struct, path in QUESTIONS.items():
        for name in (each.name for each in header.structs[struct] if each.name in header.enums):
            readings = [member.removeprefix(f"ASIM_{name.upper()}_").lower() for member in header.enums[name]]
            rows.append(f'    X({path}, {name}, {len(readings)}, "{" ".join(readings)}")')
            numbered[f"ASIM_QUESTION_{name.upper()}"] = f"    X({path}, {name}, {len(readings)})"
    return (
        f"/* {NOTICE} */\n#ifndef ASIM_QUESTIONS_H\n#define ASIM_QUESTIONS_H\n\n"
        "/* Each open question: its struct in an asim_profile, its field, and its readings' count and names. */\n"
        + " \\\n".join(["#define FOR_EACH_QUESTION(X)", *rows])
        + "\n\n/* Those of ASIM_QUESTION_*, in that order. */\n"
        + " \\\n".join(["#define FOR_EACH_NUMBERED_QUESTION(X)", *map(numbered.__getitem__, header.enums["question"])])
        + "\n\n#endif\n"
    )


def generate(header_text: str) -> dict[Path, str]:
    """What each generated file must hold."""
    header = read_header(header_text)
    return {
        PACKAGE: package(header),
        ROOT / "dpi" / "dpi_functions.c": shims(header),
        ROOT / "src" / "questions.h": questions(header),
    }


if __name__ == "__main__":
    for path, text in generate((ROOT / "include" / "ascend_sim.h").read_text(encoding="utf-8")).items():
        path.write_text(text, encoding="utf-8")
