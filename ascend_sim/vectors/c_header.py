"""A case as a C99 header, for tests that have no file system. docs/vector-sets.md describes it."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.numbers.dtypes import Array, codes_of, format_of
from ascend_sim.numbers.formats import UINT8
from ascend_sim.vectors import bin_file
from ascend_sim.vectors.hex_file import hex_digits
from ascend_sim.vectors.manifest import TensorEntry

_HASH_DIGITS = 8
_LINE_BITS = 128
_TYPES = """\
#ifndef ASIM_VECTORS_TYPES
#define ASIM_VECTORS_TYPES
#include <stddef.h>
#include <stdint.h>

/* Define this before the first header to place or align the tensors: __attribute__((aligned(32))). */
#ifndef ASIM_VECTORS_STORAGE
#define ASIM_VECTORS_STORAGE
#endif

typedef struct {
    const char *name, *dtype;
    int bits, rank;         /* bits of one element */
    const uint64_t *shape;  /* NULL at rank 0 */
    size_t count, bytes;
    const void *codes;      /* row-major; 4-bit codes are two to a byte, the even index in the low nibble */
    const uint8_t *settled; /* 1 for each element that no open question can change; NULL if that is all of them */
} asim_vectors_tensor;

typedef struct {
    const char *name, *text; /* the value as JSON, but a string has no quotes */
    size_t count;            /* of its integers: 1 for an integer or a flag, a list's length, and otherwise 0 */
    const int64_t *integers;
} asim_vectors_attribute;

typedef struct {
    const char *name, *op, *chip;
    size_t input_count, output_count, tap_count, attribute_count;
    const asim_vectors_tensor *inputs, *outputs, *taps;
    const asim_vectors_attribute *attributes;
} asim_vectors_case;
#endif
"""


def identifier(case: str) -> str:
    """The name itself where C can spell it. Otherwise a hash keeps a-b apart from a.b and a_b."""
    if not re.search(rf"\W|_[0-9a-f]{{{_HASH_DIGITS}}}\Z", case):
        return case
    return re.sub(r"\W", "_", case) + "_" + _digest(case)[:_HASH_DIGITS]


def encode(case: str, call: Call[Any], stored: Mapping[str, tuple[TensorEntry, Array]]) -> Iterator[bytes]:
    """`stored` has the inputs, outputs and taps, and each one's mask as NAME.settled."""
    own = identifier(case)
    # By content, so that two sets' cases of one name clash and neither is skipped unseen.
    guard = "ASIM_VECTORS_" + _digest(repr((case, call.attrs, [entry for entry, _ in stored.values()])))[:32].upper()
    opening = f"/* The case {case}, written by ascend-sim. It is asim_case_of_{own}. */\n\n{_TYPES}"
    yield f"{opening}\n#ifndef {guard}\n#define {guard}\n".encode()
    for name, (_, tensor) in stored.items():
        yield from _array(f"asim_{name.replace('.', '_')}_of_{own}", tensor)
    yield _description(case, call, {name: tensor for name, (_, tensor) in stored.items()}).encode()
    yield f"#endif\n\n#undef ASIM_CASE\n#define ASIM_CASE asim_case_of_{own}\n".encode()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _array(name: str, tensor: Array) -> Iterator[bytes]:
    """C has no empty array, so an empty tensor gets one word that is not counted."""
    fmt = format_of(tensor)
    word = UINT8 if fmt.is_packed else fmt
    yield f"\nstatic const uint{word.bits}_t {name}[] ASIM_VECTORS_STORAGE = {{\n".encode()
    for chunk in flat_chunks(codes_of(tensor)):
        words = np.frombuffer(bin_file.encode_chunk(chunk, fmt), np.uint8) if fmt.is_packed else chunk
        text = np.empty((len(words), word.bits // 4 + 4), np.uint8)
        text[:, :2], text[:, -2:] = list(b"0x"), list(b", ")
        text[:, 2:-2] = hex_digits(words, word, b"0123456789abcdef")
        per_line = _LINE_BITS // min(word.bits, 32)
        text[per_line - 1 :: per_line, -1] = text[-1, -1] = ord("\n")
        yield text.tobytes()
    yield b"};\n" if tensor.size else b"0};\n"


def _description(case: str, call: Call[Any], tensors: Mapping[str, Array]) -> str:
    own, lines = identifier(case), [""]

    def table(kind: str, name: str, items: list[str]) -> str:
        """Defines an array, if it has items, and gives what points to it."""
        if not items:
            return "NULL"
        body = ",".join(f"\n    {item}" for item in items) if items[0].startswith("{") else ", ".join(items)
        lines.append(f"static const {kind} asim_{name}_of_{own}[] = {{{body}}};")
        return f"asim_{name}_of_{own}"

    def tensor_row(name: str) -> str:
        tensor, fmt = tensors[name], format_of(tensors[name])
        shape = table("uint64_t", f"{name}_shape", [f"{size}u" for size in tensor.shape])
        sizes = f"{fmt.bits}, {tensor.ndim}, {shape}, {tensor.size}, {bin_file.length_of(fmt, tensor.shape)}"
        mask = f"asim_{name}_settled_of_{own}" if f"{name}.settled" in tensors else "NULL"
        return f'{{"{name}", "{fmt.name}", {sizes}, asim_{name}_of_{own}, {mask}}}'

    def attribute_row(name: str, value: object) -> str:
        items: list[Any] = value if isinstance(value, list) else [value]
        integers = items if all(isinstance(item, int) and abs(item) < 1 << 63 for item in items) else []
        pointer = table("int64_t", f"attr_{name}", [str(int(item)) for item in integers])
        text = value if isinstance(value, str) else json.dumps(value)
        return f'{{"{name}", {_literal(text)}, {len(integers)}, {pointer}}}'

    taps = [name for name in tensors if name not in (*call.inputs, *call.outputs) and "." not in name]
    rows = {
        **{"inputs": list(map(tensor_row, call.inputs)), "outputs": list(map(tensor_row, call.outputs))},
        **{"taps": list(map(tensor_row, taps)), "attributes": [attribute_row(*each) for each in call.attrs.items()]},
    }
    pointers = [
        table("asim_vectors_attribute" if name == "attributes" else "asim_vectors_tensor", name, items)
        for name, items in rows.items()
    ]
    names = ", ".join(map(_literal, (case, call.op.name, call.chip.name)))
    counts = ", ".join(str(len(items)) for items in rows.values())
    lines.append(f"static const asim_vectors_case asim_case_of_{own} = {{\n    {names}, {counts},")
    return "\n".join([*lines, f"    {', '.join(pointers)}}};", ""])


def _literal(text: str) -> str:
    """Octal for whatever could end the string or start an escape or a trigraph."""
    data = text.encode(errors="backslashreplace")
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}" for byte in data)
    return f'"{"".join(plain)}"'
