"""Knowing the files that are not raw bits. Read as such, they would give their headers or their text as elements."""

import re
from pathlib import Path

from ascend_sim.vectors import npy_file

_SUFFIXES = (".npz", ".pth", ".pkl", ".ckpt", ".onnx", ".pb", ".gguf", ".gz", ".zip")
_HEAD_BYTES = 256
_FORMATS = "save the tensor as one of: .bin, .npy, .hex, .safetensors"
CANN_START = rb".{8}\x0a\x032\.0"
_SAVE = f"which is not read; {_FORMATS}"
_KINDS = {
    re.escape(npy_file.MAGIC): "a .npy file does; give it that suffix",
    CANN_START: "a CANN operator dump does",
    rb'.{4}\0{4}\{\s*["}]': (
        "a .safetensors file does, which needs that suffix, or as a CANN dump with a JSON header, which is not read"
    ),
    rb"\x5a{4}": f"a Nano chip's CANN dump does, {_SAVE}",
    rb"\$Version=|dtype=": "an ATB tensor dump does",
    rb".{16}(\x86\xae.{38}|\xcd\xbc\xa5\x5a)": f"an AscendC::DumpTensor file does, {_SAVE}",
    rb".*DumpTensor: desc=": "the printed form of AscendC::DumpTensor does, in which floats have lost their bits",
    rb"PK\x03\x04": "a ZIP file does; a tensor from torch.save needs the suffix .pt, and no other archive is read",
    rb"version https://git-lfs": "a Git LFS pointer does; run git lfs pull",
    rb"(\xef\xbb\xbf)?(?=.{8})(?=.*[0-9a-fA-F]{2}\r?\n)[0-9a-fA-F \r\n]+\Z": (
        "hex text does; $readmemh words need the suffix .hex, and TestFloat lines are not read"
    ),
}


def why_not_raw(file: Path) -> str | None:
    """Raw bits can start in any way, so this is a suspicion, which a shape that fits the file's length outweighs."""
    if file.suffix.lower() in _SUFFIXES:
        return f"a {file.suffix} file is not read; {_FORMATS}"
    if file.name.startswith("Opdebug."):
        return "its name is that of a CANN overflow record, which holds no tensor"
    with file.open("rb") as opened:
        head = opened.read(_HEAD_BYTES)
    return next((f"it starts as {kind}" for start, kind in _KINDS.items() if re.match(start, head, re.DOTALL)), None)
