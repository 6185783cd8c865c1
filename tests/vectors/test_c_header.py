"""The format c. A C program includes many cases' headers, and prints all that they hold."""

import json
import subprocess

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.numbers.formats import FORMATS
from ascend_sim.vectors.c_header import identifier
from tests.tools import require_tool

STRICT = ("-std=c99", "-pedantic-errors", "-Wall", "-Wextra", "-Wconversion", "-Werror")
PRINTER = r"""
#include <stdio.h>
static void bytes(const void *data, size_t count) {
    for (size_t at = 0; at < count; at++) printf("%02x", ((const unsigned char *)data)[at]);
}
static void tensors(const asim_vectors_tensor *t, size_t count) {
    for (; count--; t++) {
        printf("%s %s %d %zu [", t->name, t->dtype, t->bits, t->count);
        for (int axis = 0; axis < t->rank; axis++) printf(axis ? ", %llu" : "%llu", (unsigned long long)t->shape[axis]);
        printf("] ");
        bytes(t->codes, t->bytes);
        printf(" ");
        if (t->settled) bytes(t->settled, t->count);
        printf("\n");
    }
}
static void print(const asim_vectors_case *c) {
    printf("%s %s %s\n", c->name, c->op, c->chip);
    tensors(c->inputs, c->input_count);
    tensors(c->outputs, c->output_count);
    tensors(c->taps, c->tap_count);
    for (size_t at = 0; at < c->attribute_count; at++) {
        printf("%s=%s", c->attributes[at].name, c->attributes[at].text);
        for (size_t i = 0; i < c->attributes[at].count; i++) printf(" %lld", (long long)c->attributes[at].integers[i]);
        printf("\n");
    }
}
"""


def compiled(folder, source):
    (folder / "main.c").write_text(source)
    command = [require_tool("cc"), *STRICT, "main.c", "-o", "main"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def printed(folder, source):
    done = compiled(folder, source)
    assert done.returncode == 0, done.stderr
    return subprocess.check_output(folder / "main").decode()


def assert_holds_the_set(written):
    """Each header is included twice. What is expected comes from the manifest and the .bin files."""
    source, expected = "", ""
    for case in written.cases:
        source += f'#include "{case.folder / case.name}/vectors.h"\n' * 2
        expected += f"{case.name} {case.op} {case.chip.name}\n"
        for name, t in (case.entry.inputs | case.entry.outputs | case.entry.taps).items():
            mask = case.path_of(t.settled_file).read_bytes().hex() if getattr(t, "unsettled", 0) else ""
            bits = next(fmt.bits for fmt in FORMATS if fmt.name == t.dtype)
            codes = case.path_of(t.file).read_bytes().hex()
            expected += f"{name} {t.dtype} {bits} {np.prod(t.shape, dtype=int)} {t.shape} {codes} {mask}\n"
        for name, value in case.attrs.items():
            integers = [int(each) for each in np.ravel(value).tolist() if isinstance(each, int)]
            text = value if isinstance(value, str) else json.dumps(value)
            expected += " ".join(map(str, [f"{name}={text}", *integers])) + "\n"
    calls = "".join(f"print(&asim_case_of_{identifier(case.name)});\n" for case in written.cases)
    assert printed(written.folder.parent, f"{source}{PRINTER}int main(void) {{\n{calls}}}\n") == expected


def test_every_operators_cases_fit_in_one_program(tmp_path):
    assert_holds_the_set(sim.gen("smoke", tmp_path / "set", formats="c", taps=True))


def test_any_name_type_and_shape(tmp_path):
    names = ["a-b", "a.b", "a_b", identifier("a-b"), "0", "int", "_", "x_of_a_b", "L" * 120, "L" * 119 + "-"]
    tensors = [np.int16([-2, 3, 5]), np.int16(7), np.zeros((2, 0), np.int16)]
    with sim.SetWriter(tmp_path / "set", formats="c") as writer:
        for name, x in zip(names, tensors * 4, strict=False):
            writer.add("cast", {"x": x}, {"dtype": "int4", "saturate": True}, name)
        writer.add("cast", {"x": np.int64([-1, -(2**63)])}, {"dtype": "int32", "saturate": True})
        writer.add("cast", {"x": np.float32([np.nan, 1])}, {"dtype": "float16", "saturate": False})
    assert writer.written.cases[-1].entry.outputs["y"].unsettled == 1
    assert_holds_the_set(writer.written)


def test_an_attributes_text_stays_text(tmp_path):
    attrs = {"dst_type": "int8", "round_mode": '"}; ??/ */ \\ é\n7'}
    x = {"x": np.float16([[1, 2]])}
    written = sim.run("dynamic_block_quant", x, attrs, out=tmp_path / "set", formats="c", chip="ascend910b")
    assert written.cases[0].attrs["round_mode"] == attrs["round_mode"]
    assert_holds_the_set(written)


@pytest.fixture
def two_sets(tmp_path):
    for folder, value in (("one", 1), ("two", 2)):
        attrs = {"dtype": "float16", "saturate": True}
        sim.run("cast", {"x": np.float32([value])}, attrs, out=tmp_path / folder, name="c", formats="c")
    sim.run("cast", {"x": np.float32([3])}, attrs, out=tmp_path / "one", name="d-e", append=True)
    return tmp_path


def test_the_last_case_has_a_macro_and_the_tensors_have_names_and_a_storage(two_sets):
    source = """#define ASIM_VECTORS_STORAGE __attribute__((aligned(256)))
        #include <stdio.h>
        #include "one/c/vectors.h"
        #include "one/d-e/vectors.h"
        int main(void) { printf("%s %x %d", ASIM_CASE.name, asim_y_of_c[0], (int)((size_t)asim_y_of_c % 256)); }
    """
    assert printed(two_sets, source) == "d-e 3c00 0"


def test_two_sets_cases_of_one_name_clash(two_sets):
    done = compiled(two_sets, '#include "one/c/vectors.h"\n#include "two/c/vectors.h"\nint main(void) {}\n')
    assert "redefinition" in done.stderr
