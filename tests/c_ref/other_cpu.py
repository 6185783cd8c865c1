"""Running a vector set through a build of the C that Python cannot load."""

import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import ascend_sim as sim
from ascend_sim.base.threads import thread_count
from ascend_sim.native._c_ref import ffi
from ascend_sim.native.binding import profile_struct
from ascend_sim.numbers.dtypes import code_dtype
from ascend_sim.vectors import bin_file
from tests import c_requests

SERVER = Path(__file__).with_name("serve_requests.c")
_INPUTS, _OUTPUTS = 5, 3  # as in serve_requests.c


def build(compiler, program, flags=("-O3",)):
    """With none of the flags that setup.py adds, as a user would compile the sources. Static, for qemu."""
    library = sim.dpi()

    def compiled(source):
        output = program.with_name(f"{source.stem}.o")
        subprocess.run([compiler, *flags, f"-I{library.header.parent}", "-c", source, "-o", output], check=True)
        return output

    with ThreadPoolExecutor(thread_count()) as pool:
        objects = list(pool.map(compiled, [SERVER, *library.root.glob("src/**/*.c")]))
    subprocess.run([compiler, *flags, "-static", *objects, "-o", program], check=True)
    return program


@contextmanager
def serving(command, kernel="portable"):
    """A function from a call to its outputs. `command` is the program, after its emulator and that one's options."""
    with subprocess.Popen([*command, kernel], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield lambda call: c_requests.compute(call, lambda request, *_: _exchange(process, request))
    assert process.returncode == 0


def run_set(command, vector_set, dump, kernel="portable"):
    """Writes DUMP/CASE/OUTPUT.bin."""
    with serving(command, kernel) as run:
        for case in vector_set.cases:
            call = case.call()
            (dump / case.name).mkdir(parents=True)
            for name, codes in run(call).items():
                (dump / case.name / f"{name}.bin").write_bytes(
                    b"".join(bin_file.encode(codes, call.outputs[name].format))
                )
    return dump


def _exchange(process, request):
    outputs = [np.empty(shape, code_dtype(fmt)) for fmt, shape in request.outputs]
    sizes = [output.nbytes for output in outputs]
    blocks = [
        request.function.encode() + b"\0",
        request.chip and ffi.buffer(profile_struct(request.chip))[:],
        np.array(request.config, np.int64).astype(np.uint32).tobytes(),
        np.array(request.numbers, np.int64).tobytes(),
        np.array(sizes + [0] * (_OUTPUTS - len(sizes)), np.int64).tobytes(),
        *(None if codes is None else codes.tobytes() for codes in request.inputs),
        *[None] * (_INPUTS - len(request.inputs)),
    ]
    for block in blocks:
        process.stdin.write(struct.pack("<q", -1) if block is None else struct.pack("<q", len(block)) + block)
    process.stdin.flush()
    for output in outputs:
        assert process.stdout.readinto(output.reshape(-1)) == output.nbytes, f"no answer to {request.function}"
    return outputs
